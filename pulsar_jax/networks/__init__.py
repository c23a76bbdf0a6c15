"""Views to logits. Flax linen only: no I/O and no config objects.

A network is called as `network(batch, dropout_seed=None)` and gives each candidate's log-odds of
being a pulsar. Its `views` attribute names the views that it cannot do without, and `cpu_chunk` is
how many candidates it takes at once on a CPU: as many as keep its activations in cache.
"""

import dataclasses
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import flax.linen as nn

from pulsar_jax.errors import InputError, did_you_mean
from pulsar_jax.networks import ccnn, row_net, sgan, summary_net

ARCHITECTURES: Mapping[str, type[nn.Module]] = MappingProxyType(
    {
        "ccnn": ccnn.Ccnn,
        "perceptron": sgan.Perceptron,
        "row_net": row_net.RowNet,
        "sgan_discriminator": sgan.Discriminator,
        "summary_net": summary_net.SummaryNet,
    }
)


def build_network(architecture: str, options: Mapping[str, Any]) -> nn.Module:
    if architecture not in ARCHITECTURES:
        raise InputError(f"unknown architecture {architecture!r}: choose from {', '.join(ARCHITECTURES)}")
    module = ARCHITECTURES[architecture]
    known = [field.name for field in dataclasses.fields(module)]
    for name in options:
        if name not in known:
            raise InputError(f"{architecture} has no option {name}{did_you_mean(name, known)}")
    return module(**{name: _hashable(value) for name, value in options.items()})


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list | tuple) else value
