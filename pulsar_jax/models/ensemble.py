"""A model's networks and the logistic regression over their logits, as one function."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax

from pulsar_jax.models.convolution import SPECTRA


@dataclasses.dataclass(frozen=True)
class Ensemble:
    """Its parameters are {"networks": {name: params}, "stack": {"weights": {name: w}, "bias": b}}."""

    networks: Mapping[str, nn.Module]

    def __hash__(self) -> int:
        return hash(tuple(self.networks.items()))

    @property
    def views(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(view for network in self.networks.values() for view in network.views))

    def prepare(self, params: Any, example: Mapping[str, jax.Array]) -> Any:
        """The variables that `logits` takes: the parameters, with kernels transformed once and for all."""
        networks = {}
        for name, network in self.networks.items():
            variables = {"params": params["networks"][name]}
            networks[name] = {**variables, **network.apply(variables, example, mutable=SPECTRA)[1]}
        return {**params, "networks": networks}

    def logits(self, variables: Any, batch: Mapping[str, jax.Array]) -> jax.Array:
        stack = variables["stack"]
        return stack["bias"] + sum(
            stack["weights"][name] * network.apply(variables["networks"][name], batch)
            for name, network in self.networks.items()
        )
