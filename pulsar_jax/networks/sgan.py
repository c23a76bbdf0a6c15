"""The networks of Balakrishnan et al. (2021). Each sees one view."""

from collections.abc import Mapping
from typing import ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp

from pulsar_jax.networks.dropout import dropout
from pulsar_jax.networks.kernels.convolution import KERNEL_INIT, Conv, Upsample


def scale_to_unit_range(views: jax.Array) -> jax.Array:
    """Each candidate's view scaled to [-1, 1], the generators' range. A flat view becomes zero."""
    axes = tuple(range(1, views.ndim))
    low, high = views.min(axes, keepdims=True), views.max(axes, keepdims=True)
    return (2 * views - low - high) / jnp.where(high > low, high - low, 1)


def real_logit(class_logits: jax.Array) -> jax.Array:
    """The log-odds of D(x) = Z / (Z + 1), the paper's equation 4, in a form that cannot overflow."""
    return jax.nn.logsumexp(class_logits, axis=-1)


class Discriminator(nn.Module):
    """Classifies one view, a curve or a panel. `hidden` is the width of a dense layer, or 0 for none."""

    view: str
    channels: tuple[int, ...]
    dropout: tuple[float, ...]
    kernel_size: int = 7
    hidden: int = 0
    cpu_chunk: ClassVar[int] = 32

    @property
    def views(self) -> tuple[str, ...]:
        return (self.view,)

    def __call__(self, batch: Mapping[str, jax.Array], dropout_seed: jax.Array | None = None) -> jax.Array:
        logits, _ = self.outputs(scale_to_unit_range(batch[self.view]), dropout_seed)
        return logits[:, 1] - logits[:, 0]

    @nn.compact
    def outputs(
        self, scaled: jax.Array, dropout_seed: jax.Array | None = None
    ) -> tuple[jax.Array, jax.Array]:
        """The logits (batch, 2) of not a pulsar and pulsar, and the features that they are made from."""
        x = jnp.moveaxis(scaled, 0, -1)[..., None]
        for layer, (features, rate) in enumerate(zip(self.channels, self.dropout, strict=True)):
            # The paper pools after the activation. The two commute, and this order is cheaper.
            x = nn.leaky_relu(Conv(features, self.kernel_size, pool=True)(x), 0.1)
            x = dropout(x, rate, dropout_seed, layer)
        x = jnp.moveaxis(x, -2, 0).reshape(len(scaled), -1)
        if self.hidden:
            x = nn.leaky_relu(nn.Dense(self.hidden, kernel_init=KERNEL_INIT)(x), 0.1)
            x = dropout(x, 0.5, dropout_seed, len(self.channels))
        return nn.Dense(2, kernel_init=KERNEL_INIT)(x), x


class Perceptron(nn.Module):
    """The supervised baseline's network for a curve."""

    view: str
    hidden: tuple[int, ...]
    cpu_chunk: ClassVar[int] = 64

    @property
    def views(self) -> tuple[str, ...]:
        return (self.view,)

    @nn.compact
    def __call__(self, batch: Mapping[str, jax.Array], dropout_seed: jax.Array | None = None) -> jax.Array:
        x = scale_to_unit_range(batch[self.view])
        for features in self.hidden:
            x = nn.relu(nn.Dense(features, kernel_init=KERNEL_INIT)(x))
        return nn.Dense(1, kernel_init=KERNEL_INIT)(x)[:, 0]


class Generator(nn.Module):
    """Turns latent vectors into views of the given shape, in [-1, 1]."""

    shape: tuple[int, ...]
    channels: tuple[int, ...]

    @nn.compact
    def __call__(self, latent: jax.Array) -> jax.Array:
        return jnp.tanh(self._panels(latent) if len(self.shape) == 2 else self._curves(latent))

    def _curves(self, x: jax.Array) -> jax.Array:
        for features in self.channels:
            x = _normalise_and_activate(nn.Dense(features, use_bias=False, kernel_init=KERNEL_INIT)(x))
        return nn.Dense(self.shape[0], kernel_init=KERNEL_INIT)(x)

    def _panels(self, latent: jax.Array) -> jax.Array:
        first, *later = self.channels
        height, width = (size >> len(later) for size in self.shape)
        x = nn.Dense(height * width * first, use_bias=False, kernel_init=KERNEL_INIT)(latent)
        x = jnp.moveaxis(_normalise_and_activate(x).reshape(-1, height, width, first), 0, 2)
        for features in later:
            x = _normalise_and_activate(Upsample(features)(x))
        return jnp.moveaxis(Conv(1, 7)(x)[..., 0], -1, 0)


def _normalise_and_activate(x: jax.Array) -> jax.Array:
    """Batch norm, which cancels any bias before it. A generator sees only batches: no averages."""
    batch_norm = nn.LayerNorm(epsilon=1e-3, reduction_axes=tuple(range(x.ndim - 1)))
    return nn.leaky_relu(batch_norm(x), 0.2)
