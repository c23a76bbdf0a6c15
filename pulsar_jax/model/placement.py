"""Chooses the device on which a command scores."""

from pulsar_jax.model.metadata import Metadata

# A CPU runs these in a few hundredths of the time that it takes to read a file.
_DENSE = {"perceptron", "row_net", "summary_net"}
# Two cores convolve this many in about a quarter of a minute. A GPU must first start and compile.
_WORTH_AN_ACCELERATOR = 10_000


def configure_for(metadata: Metadata, candidates: int) -> None:
    """Call before any JAX work."""
    from pulsar_jax.runtime import devices

    is_dense = {network["architecture"] for network in metadata.networks.values()} <= _DENSE
    devices.configure_scoring(worth_an_accelerator=not is_dense and candidates >= _WORTH_AN_ACCELERATOR)
