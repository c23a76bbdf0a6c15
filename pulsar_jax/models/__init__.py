"""Views to logits. Flax linen only: no I/O and no config objects.

A network is called as `network(batch, dropout_seed=None)` and gives each candidate's log-odds of
being a pulsar. Its `views` attribute names the views that it cannot do without, and `cpu_chunk` is
how many candidates it takes at once on a CPU: as many as keep its activations in cache.
"""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn

from pulsar_jax.errors import InputError
from pulsar_jax.models import ccnn, row_net, sgan, summary_net
from pulsar_jax.models.ensemble import Ensemble

ARCHITECTURES: dict[str, type[nn.Module]] = {
    "ccnn": ccnn.Ccnn,
    "perceptron": sgan.Perceptron,
    "row_net": row_net.RowNet,
    "sgan_discriminator": sgan.Discriminator,
    "summary_net": summary_net.SummaryNet,
}


def build_ensemble(networks: Mapping[str, Mapping[str, Any]]) -> Ensemble:
    """The networks that a config or a model's metadata describes."""
    return Ensemble(
        {name: _build(spec["architecture"], spec["options"]) for name, spec in sorted(networks.items())}
    )


def _build(architecture: str, options: Mapping[str, Any]) -> nn.Module:
    if architecture not in ARCHITECTURES:
        raise InputError(f"unknown architecture {architecture!r}: choose from {', '.join(ARCHITECTURES)}")
    return ARCHITECTURES[architecture](**{name: _hashable(value) for name, value in options.items()})


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
