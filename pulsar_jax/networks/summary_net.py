"""The default model's network, for the `weighted` recipe, whose views are already lists of statistics."""

from collections.abc import Mapping
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from pulsar_jax.networks.dropout import dropout


class SummaryNet(nn.Module):
    """Dense layers over all the views side by side. Takes NaN for a missing view."""

    hidden: tuple[int, ...]
    dropout: float = 0.0
    cpu_chunk: ClassVar[int] = 128

    @property
    def views(self) -> tuple[str, ...]:
        return ("pulse_profile",)

    @nn.compact
    def __call__(self, batch: Mapping[str, jax.Array], dropout_seed: jax.Array | None = None) -> jax.Array:
        views = [batch[name].reshape(len(batch[name]), -1) for name in sorted(batch)]
        missing = [jnp.isnan(view[:, :1]) for view in views]
        x = jnp.concatenate([*views, *missing], axis=1)
        x = jnp.where(jnp.isnan(x), 0, x)
        for layer, features in enumerate(self.hidden):
            x = nn.silu(nn.Dense(features)(x))
            if layer == 0:
                x = dropout(x, self.dropout, dropout_seed, layer)
        return nn.Dense(1)(x)[:, 0]
