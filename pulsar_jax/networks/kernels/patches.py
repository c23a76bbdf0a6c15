"""Convolution as one matrix product over each pixel's neighbourhood, for layers too thin to transform."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from numpy.lib.stride_tricks import sliding_window_view

from pulsar_jax.networks.kernels.products import matmul, transposed


def convolve(x: jax.Array, kernel: jax.Array, strides: tuple[int, ...]) -> jax.Array:
    """The `valid` convolution of (*space, batch, in)."""
    taps, pixels = kernel.shape[:-2], np.arange(math.prod(x.shape[:-2])).reshape(x.shape[:-2])
    windows = sliding_window_view(pixels, taps)[tuple(slice(None, None, stride) for stride in strides)]
    rows = gather(x, windows.reshape(-1, math.prod(taps)))
    y = matmul(rows, kernel.reshape(rows.shape[1], -1))
    return y.reshape(*windows.shape[: len(taps)], x.shape[-2], -1)


def gather(x: jax.Array, groups: np.ndarray) -> jax.Array:
    """A row for each group of flat pixel numbers and each candidate, with the pixels' channels end to end."""
    batch, channels = x.shape[-2:]
    return x.reshape(-1, batch, channels)[groups].swapaxes(1, 2).reshape(len(groups) * batch, -1)


def from_one_channel(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """As `convolve` at stride 1, but gives (out, *space, batch), so that patches are copied in long runs."""
    taps, x = kernel.shape[:-2], x[..., 0]
    for count in reversed(taps):
        x = _unfold(x, count, len(taps) - 1)
    weights = transposed(kernel.reshape(-1, kernel.shape[-1]))
    return matmul(weights, x.reshape(weights.shape[1], -1)).reshape(-1, *x.shape[len(taps) :])


def to_one_channel(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """The `full` convolution. It mixes first and shifts afterwards, as patches of x would be huge."""
    taps, channels = kernel.shape[:-2], x.shape[-1]
    y = matmul(kernel.reshape(-1, channels)[::-1], x.reshape(-1, channels).T).reshape(*taps, *x.shape[:-1])
    for count in taps:
        y = _fold(y, count, len(taps) - 1)
    return y[..., None]


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _unfold(x: jax.Array, taps: int, axis: int) -> jax.Array:
    size = x.shape[axis] - taps + 1
    return jnp.stack([lax.slice_in_dim(x, tap, tap + size, axis=axis) for tap in range(taps)])


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2))
def _fold(shifted: jax.Array, taps: int, axis: int) -> jax.Array:
    def in_place(tap: int) -> jax.Array:
        widths = [(tap, taps - 1 - tap) if each == axis else (0, 0) for each in range(shifted.ndim - 1)]
        return jnp.pad(shifted[tap], widths)

    return functools.reduce(jnp.add, map(in_place, range(taps)))


# Each is the other's transpose, and faster than the one that autodiff derives.
_unfold.defvjp(lambda *given: (_unfold(*given), None), lambda taps, axis, _, y: (_fold(y, taps, axis),))
_fold.defvjp(lambda *given: (_fold(*given), None), lambda taps, axis, _, y: (_unfold(y, taps, axis),))
