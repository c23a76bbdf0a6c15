"""Convolution layers on arrays laid out (*space, batch, channels).

Parameters are those of `nn.Conv` and Keras. On a CPU each layer becomes the cheapest of several kinds of
matrix product, which this layout lets follow one another. Accelerators use their own library.
"""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pulsar_jax.networks.kernels import fourier, patches, tiled
from pulsar_jax.networks.kernels.products import transposed
from pulsar_jax.runtime import devices

SPECTRA = "spectra"
"""A variable collection of transformed kernels. Scoring fills it once; training leaves it out."""

KERNEL_INIT = nn.initializers.glorot_uniform()  # Keras's default, which the papers used
_MIN_FOURIER_CHANNELS = 4
_MIN_TILED_PATCH = 128


class Conv(nn.Module):
    """A 1-D or 2-D convolution, then optionally a max-pool of 2."""

    features: int
    kernel_size: int | tuple[int, ...]
    strides: int | tuple[int, ...] = 1
    padding: str = "SAME"
    pool: bool = False

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        space = x.shape[:-2]
        taps, strides = (
            tuple(np.broadcast_to(each, len(space)).tolist()) for each in (self.kernel_size, self.strides)
        )
        kernel = self.param("kernel", KERNEL_INIT, (*taps, x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        padding = lax.padtype_to_pads(space, taps, strides, self.padding)
        if any(size + sum(pad) < tap for size, pad, tap in zip(space, padding, taps, strict=True)):
            raise ValueError(f"a kernel of {taps} does not fit an input of {space}")

        if not _uses_products(x):
            y = lax.conv_general_dilated(x, kernel, strides, padding, dimension_numbers=_layout(x))
        elif x.shape[-1] == max(strides) == 1 and self.pool:  # pooling first leaves less to transpose
            y = _max_pool(patches.from_one_channel(_pad(x, padding), kernel), first_axis=1)
            return transposed(y.reshape(len(y), -1)).reshape(*y.shape[1:], -1) + bias
        else:
            y = _by_products(x, kernel, strides, padding, self._spectrum)
        # The bias commutes with the pool, and costs a quarter as much after it.
        return (_max_pool(y) if self.pool else y) + bias

    def _spectrum(self, transform: Callable[[], jax.Array]) -> jax.Array:
        if self.has_variable(SPECTRA, "kernel") or self.is_mutable_collection(SPECTRA):
            return self.variable(SPECTRA, "kernel", transform).value
        return transform()


class Upsample(nn.Module):
    """A 4x4 transposed convolution of stride 2, which doubles height and width. It has no bias."""

    features: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        height, width, batch, channels = x.shape
        kernel = self.param("kernel", KERNEL_INIT, (4, 4, channels, self.features))
        if not _uses_products(x):
            return lax.conv_transpose(x, kernel, (2, 2), "SAME", dimension_numbers=_layout(x))
        # Each 2x2 patch of the input makes a 2x2 block of the output, so no product meets a stuffed zero.
        by_parity = kernel.reshape(2, 2, 2, 2, channels, -1)[:, ::-1, :, ::-1].transpose(0, 2, 4, 1, 3, 5)
        blocks = _by_products(x, by_parity.reshape(2, 2, channels, -1), (1, 1), [(1, 1), (1, 1)])
        blocks = blocks.reshape(height + 1, width + 1, batch, 2, 2, -1).transpose(0, 3, 1, 4, 2, 5)
        return blocks.reshape(2 * height + 2, 2 * width + 2, batch, -1)[1:-1, 1:-1]


def _uses_products(x: jax.Array) -> bool:
    """The transforms need all of float32's digits."""
    return devices.on_cpu() and x.dtype == jnp.float32


def _by_products(
    x: jax.Array,
    kernel: jax.Array,
    strides: tuple[int, ...],
    padding: list[tuple[int, int]],
    keep: Callable[[Callable[[], jax.Array]], jax.Array] = lambda transform: transform(),
) -> jax.Array:
    """`keep` may give a stored kernel in place of transforming it again."""
    taps, (inputs, outputs) = kernel.shape[:-2], kernel.shape[-2:]
    if strides == (1, 1) and outputs == 1 < inputs:
        cuts = [(low + 1 - tap, high + 1 - tap, 0) for (low, high), tap in zip(padding, taps, strict=True)]
        return lax.pad(patches.to_one_channel(x, kernel), 0.0, [*cuts, (0, 0, 0), (0, 0, 0)])
    keeps_size = strides == (1, 1) and [sum(pad) + 1 for pad in padding] == list(taps)
    if keeps_size and max(taps) > tiled.MAX_TAPS and min(inputs, outputs) >= _MIN_FOURIER_CHANNELS:
        return fourier.convolve(x, keep(lambda: fourier.transform_kernel(kernel, x.shape[:2])), taps)
    x = _pad(x, padding)
    worth_tiling = kernel.size // outputs >= _MIN_TILED_PATCH
    plan = tiled.plan(x.shape[:-2], taps, strides) if worth_tiling else None
    if plan:
        return plan.convolve(x, keep(lambda: plan.transform_kernel(kernel)))
    return patches.convolve(x, kernel, strides)


def _layout(x: jax.Array) -> tuple[str, str, str]:
    space = "HW"[: x.ndim - 2]
    return f"{space}NC", f"{space}IO", f"{space}NC"


def _pad(x: jax.Array, padding: list[tuple[int, int]]) -> jax.Array:
    return jnp.pad(x, [*padding, (0, 0), (0, 0)])


def _max_pool(x: jax.Array, first_axis: int = 0) -> jax.Array:
    axes = range(first_axis, first_axis + x.ndim - 2)
    odd = [(0, size % 2 * (axis in axes)) for axis, size in enumerate(x.shape)]
    x = jnp.pad(x, odd, constant_values=-jnp.inf)
    for axis in axes:
        pairs = x.reshape(*x.shape[:axis], -1, 2, *x.shape[axis + 1 :])
        x = jnp.maximum(*jnp.unstack(pairs, axis=axis + 1))
    return x
