"""The concat CNNs of Zeng et al. (2020): a branch for each view, and a horizontal or vertical head."""

from collections.abc import Mapping, Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp

from pulsar_jax.networks.kernels.convolution import KERNEL_INIT, Conv

BRANCHES = ("pulse_profile", "freq_phase", "time_phase", "dm_curve")


class Ccnn(nn.Module):
    """Each branch ends in a global max-pool, so views may be of any size that its kernels fit.

    Attributes:
        channels, kernels, strides: for each of BRANCHES, a value for each layer.
        head: "horizontal" joins the branches end to end under dense layers. "vertical" stacks
            them as an image under convolutions of `head_kernel` and `head_strides`.
        hidden: the width of the head's first layer.
    """

    channels: tuple[tuple[int, ...], ...]
    kernels: tuple[tuple[int, ...], ...]
    strides: tuple[tuple[int, ...], ...]
    head: str
    hidden: int
    head_kernel: tuple[int, ...] = (3, 16)
    head_strides: tuple[int, ...] = (2, 4)

    @property
    def views(self) -> tuple[str, ...]:
        return BRANCHES

    @property
    def cpu_chunk(self) -> int:
        return 1 if max(self.strides[1]) == 1 else 16

    @nn.compact
    def __call__(self, batch: Mapping[str, jax.Array], dropout_seed: jax.Array | None = None) -> jax.Array:
        pooled = []
        for view, *sizes in zip(BRANCHES, self.channels, self.kernels, self.strides, strict=True):
            layers = [
                Conv(features, kernel, stride, "VALID", name=f"{view}_{layer}")
                for layer, (features, kernel, stride) in enumerate(zip(*sizes, strict=True))
            ]
            x = jnp.moveaxis(batch[view], 0, -1)[..., None]
            # Only training gives a seed. The last activation commutes with the pool.
            pooled.append(nn.relu(_global_max(layers, x, training=dropout_seed is not None)))

        if self.head == "horizontal":
            x = nn.Dense(self.hidden, kernel_init=KERNEL_INIT, name="head_0")(
                jnp.concatenate(pooled, axis=-1)
            )
            return nn.Dense(1, kernel_init=KERNEL_INIT, name="head_1")(nn.relu(x))[:, 0]
        if self.head != "vertical":
            raise ValueError(f"the head is {self.head!r}, not horizontal or vertical")
        x = jnp.stack([branch.T for branch in pooled])[..., None]
        x = nn.relu(Conv(self.hidden, self.head_kernel, self.head_strides, name="head_0")(x))
        classes = Conv(2, self.head_kernel, self.head_strides, name="head_1")(x).mean(axis=(0, 1))
        return classes[:, 1] - classes[:, 0]


def _convolve(layers: Sequence[Conv], x: jax.Array) -> jax.Array:
    for number, layer in enumerate(layers):
        x = layer(nn.relu(x) if number else x)
    return x


def _global_max(layers: Sequence[Conv], x: jax.Array, training: bool) -> jax.Array:
    """Each channel's greatest output, as (batch, channels).

    A gradient flows only through the window behind each maximum. Where those are a small part of a
    panel, training finds them first and then differentiates through them alone.
    """
    y = _convolve(layers, x)
    flat, (batch, channels) = y.reshape(-1, *y.shape[-2:]), y.shape[-2:]
    peak = flat.max(axis=0)
    window = len(x) - len(y) + 1
    unstrided_panel = y.ndim == 4 and all(layer.strides == 1 for layer in layers)
    if not (training and unstrided_panel and channels * window**2 < 4 * len(flat)):
        return peak
    # This is an argmax, which XLA does not vectorise.
    places = jnp.where(flat == peak, jnp.arange(len(flat), dtype=jnp.float32)[:, None, None], 0).max(axis=0)
    top, left = jnp.divmod(places.astype(int), y.shape[1])
    steps = jnp.arange(window)[:, None, None]
    windows = x[(top + steps)[:, None], left + steps, jnp.arange(batch)[:, None]]
    outputs = _convolve(layers, windows.reshape(window, window, -1, 1)).reshape(batch, channels, channels)
    return (outputs * jnp.eye(channels)).sum(axis=1)
