"""A model's networks and the rule that combines them, as one function."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from pulsar_jax.models.convolution import SPECTRA


@dataclasses.dataclass(frozen=True)
class Ensemble:
    """Its parameters are {"networks": {name: params}, "stack": stack}.

    The stack is {"weights": {name: w}, "bias": b} for a logistic regression over the networks' logits,
    or {"shares": {name: share}} for a mean of their probabilities, with a "bias" once fine-tuned.
    """

    networks: Mapping[str, nn.Module]

    def __hash__(self) -> int:
        return hash(tuple(self.networks.items()))

    @property
    def views(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(view for network in self.networks.values() for view in network.views))

    @property
    def cpu_chunk(self) -> int:
        return min(network.cpu_chunk for network in self.networks.values())

    def prepare(self, params: Any, example: Mapping[str, jax.Array], dtype: str) -> Any:
        """The variables that `logits` takes: the parameters, with kernels transformed once and for all."""
        networks = {}
        for name, network in self.networks.items():
            variables = {"params": _cast(params["networks"][name], dtype)}
            networks[name] = {
                **variables,
                **network.apply(variables, _cast(example, dtype), mutable=SPECTRA)[1],
            }
        return {**params, "networks": networks}

    def logits(self, variables: Any, batch: Mapping[str, jax.Array]) -> jax.Array:
        stack, batch = variables["stack"], _cast(batch, jax.tree.leaves(variables["networks"])[0].dtype)
        each: dict[str, Any] = {
            name: network.apply(variables["networks"][name], batch) for name, network in self.networks.items()
        }
        each = {name: logits.astype(jnp.float32) for name, logits in each.items()}
        if "shares" not in stack:
            return stack["bias"] + sum(stack["weights"][name] * logits for name, logits in each.items())
        # The log-odds of the mean probability, taken in logarithms so that neither end saturates.
        stacked, shares = (
            jnp.stack(list(each.values()), axis=1),
            jnp.stack([stack["shares"][name] for name in each]),
        )
        pulsar, other = (
            jax.nn.logsumexp(jax.nn.log_sigmoid(x) + jnp.log(shares), axis=1) for x in (stacked, -stacked)
        )
        return pulsar - other + stack.get("bias", 0)


def _cast(tree: Any, dtype: Any) -> Any:
    return jax.tree.map(lambda leaf: leaf.astype(dtype), tree)


def equal_shares(names: Collection[str]) -> dict[str, Any]:
    """The stack that gives the mean of the networks' probabilities."""
    return {"shares": dict.fromkeys(names, 1 / len(names))}
