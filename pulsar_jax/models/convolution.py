"""Convolution layers on arrays laid out (*space, batch, channels).

Parameters are those of `nn.Conv` and Keras. XLA's CPU convolution collapses on large kernels and thin
layers, so on a CPU those become matrix products, which this layout lets follow one another without a
transpose. Accelerators use their own library.
"""

from collections.abc import Sequence

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from pulsar_jax.models import fourier

SPECTRA = "spectra"
"""A variable collection of transformed kernels. Scoring fills it once; training leaves it out."""

KERNEL_INIT = nn.initializers.glorot_uniform()  # Keras's default, which the papers used
_MIN_FOURIER_CHANNELS = 4
_MIN_FOURIER_TAPS = 5


class Conv(nn.Module):
    """A 1-D or 2-D convolution, then optionally a max-pool of 2."""

    features: int
    kernel_size: int | tuple[int, ...]
    strides: int | tuple[int, ...] = 1
    padding: str = "SAME"
    pool: bool = False

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        taps, strides = (
            tuple(np.broadcast_to(each, x.ndim - 2).tolist()) for each in (self.kernel_size, self.strides)
        )
        kernel = self.param("kernel", KERNEL_INIT, (*taps, x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        y = self._convolve(x, kernel, strides)
        # The bias commutes with the pool, and costs a quarter as much after it.
        return (_max_pool(y) if self.pool else y) + bias

    def _convolve(self, x: jax.Array, kernel: jax.Array, strides: tuple[int, ...]) -> jax.Array:
        space, taps, (inputs, outputs) = x.shape[:-2], kernel.shape[:-2], kernel.shape[-2:]
        padding = lax.padtype_to_pads(space, taps, strides, self.padding)
        if any(size + sum(pad) < tap for size, pad, tap in zip(space, padding, taps, strict=True)):
            raise ValueError(f"a kernel of {taps} does not fit an input of {space}")
        if jax.default_backend() == "cpu":
            keeps_size = self.padding == "SAME" and strides == (1, 1)
            thin = min(inputs, outputs) < _MIN_FOURIER_CHANNELS
            if keeps_size and not thin and min(taps) >= _MIN_FOURIER_TAPS:
                return fourier.convolve(x, self._spectrum(kernel, space), taps)
            if keeps_size and thin and outputs < inputs:
                return _mix_then_shift(x, kernel)
            if thin or len(taps) == 1:
                return _mix(_patches(x, taps, padding, strides), kernel)
        return lax.conv_general_dilated(x, kernel, strides, padding, dimension_numbers=_layout(x))

    def _spectrum(self, kernel: jax.Array, image_shape: tuple[int, ...]) -> jax.Array:
        if self.has_variable(SPECTRA, "kernel") or self.is_mutable_collection(SPECTRA):
            return self.variable(SPECTRA, "kernel", fourier.transform_kernel, kernel, image_shape).value
        return fourier.transform_kernel(kernel, image_shape)


class Upsample(nn.Module):
    """A 4x4 transposed convolution of stride 2, which doubles height and width. It has no bias."""

    features: int

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        height, width, batch, channels = x.shape
        kernel = self.param("kernel", KERNEL_INIT, (4, 4, channels, self.features))
        if jax.default_backend() != "cpu":
            return lax.conv_transpose(x, kernel, (2, 2), "SAME", dimension_numbers=_layout(x))
        # Each 2x2 patch of the input makes a 2x2 block of the output, so no product meets a stuffed zero.
        by_parity = kernel.reshape(2, 2, 2, 2, channels, -1)[:, ::-1, :, ::-1].transpose(0, 2, 4, 1, 3, 5)
        blocks = _mix(_patches(x, (2, 2), [(1, 1), (1, 1)], (1, 1)), by_parity)
        blocks = blocks.reshape(height + 1, width + 1, batch, 2, 2, -1).transpose(0, 3, 1, 4, 2, 5)
        return blocks.reshape(2 * height + 2, 2 * width + 2, batch, -1)[1:-1, 1:-1]


def _layout(x: jax.Array) -> tuple[str, str, str]:
    space = "HW"[: x.ndim - 2]
    return f"{space}NC", f"{space}IO", f"{space}NC"


def _patches(
    x: jax.Array, taps: tuple[int, ...], padding: Sequence[tuple[int, int]], strides: tuple[int, ...]
) -> jax.Array:
    """Each pixel's neighbourhood along the channel axis, in a kernel's order."""
    x = jnp.pad(x, [*padding, (0, 0), (0, 0)])
    for axis in reversed(range(len(taps))):
        size = x.shape[axis] - taps[axis] + 1
        x = jnp.concatenate(
            [lax.slice_in_dim(x, at, at + size, strides[axis], axis) for at in range(taps[axis])], -1
        )
    return x


def _mix(patches: jax.Array, kernel: jax.Array) -> jax.Array:
    return jnp.tensordot(patches, kernel.reshape(patches.shape[-1], -1), 1)


def _mix_then_shift(x: jax.Array, kernel: jax.Array) -> jax.Array:
    """For few output channels, where patches of the many input channels would be huge."""
    y = jnp.einsum("hwbc,ijco->hwbijo", x, kernel)
    rows, columns = (_tap_selector(x.shape[axis], kernel.shape[axis]) for axis in (0, 1))
    return jnp.einsum("yhi,xhbio->yxbo", rows, jnp.einsum("xwj,hwbijo->xhbio", columns, y))


def _tap_selector(size: int, taps: int) -> np.ndarray:
    """(output, input, tap): 1 where the tap carries that input pixel to that output pixel."""
    return np.stack([np.eye(size, k=tap - (taps - 1) // 2, dtype=np.float32) for tap in range(taps)], -1)


def _max_pool(x: jax.Array) -> jax.Array:
    space = x.ndim - 2
    x = jnp.pad(x, [(0, size % 2) for size in x.shape[:space]] + [(0, 0)] * 2, constant_values=-jnp.inf)
    for axis in range(space):
        pairs = x.reshape(*x.shape[:axis], -1, 2, *x.shape[axis + 1 :])
        x = jnp.maximum(*jnp.unstack(pairs, axis=axis + 1))
    return x
