"""2-D convolution as real matrix products in the Fourier domain.

A `same` convolution with k taps on n points needs a transform of only n + k // 2 points, where it
is one channel-mixing product per frequency. That is a seventh of the work for SGAN's 7x7 kernels.
Each complex product takes three real ones (Gauss's trick):

    (a + ib)(c + id) = [(a + b)c - b(c + d)] + i[(a + b)c + a(d - c)]
"""

import dataclasses
import functools

import jax
import numpy as np

from pulsar_jax.networks.kernels.products import along_axis, matmul

# Up to this many pixels, one product that transforms both axes beats two that take an axis each.
_JOINT_PIXELS = 36


@dataclasses.dataclass(frozen=True)
class _Transform:
    """Rows keep their non-negative frequencies; columns keep all, with three terms each."""

    rows: np.ndarray  # (row frequencies, 2, height): real and imaginary parts
    columns: np.ndarray  # (terms, 2, width)
    kernel: np.ndarray  # (row frequencies * terms, taps)
    inverse_columns: np.ndarray  # (2, width, terms)
    inverse_rows: np.ndarray  # (height, row frequencies, 2)


def transform_kernel(kernel: jax.Array, image_shape: tuple[int, ...]) -> jax.Array:
    """A kernel (rows, columns, in, out) as one (in, out) matrix for each real product."""
    return along_axis(_transform(image_shape, kernel.shape[:2]).kernel, kernel).reshape(-1, *kernel.shape[2:])


def convolve(images: jax.Array, spectrum: jax.Array, kernel_shape: tuple[int, ...]) -> jax.Array:
    """Convolves (height, width, batch, in) with a transformed kernel. No step needs a transpose."""
    height, width, batch, channels = images.shape
    transform = _transform((height, width), kernel_shape)
    frequencies, terms = len(transform.rows), len(transform.columns)

    def mix_channels(x: jax.Array) -> jax.Array:
        return matmul(x.reshape(-1, batch, channels), spectrum)

    if height * width <= _JOINT_PIXELS:
        forward = np.einsum("fph,tpw->fthw", transform.rows, transform.columns)
        inverse = np.einsum("hfp,pwt->hwft", transform.inverse_rows, transform.inverse_columns)
        x = mix_channels(along_axis(forward.reshape(-1, height * width), images))
        x = along_axis(inverse.reshape(height * width, -1), x)
    else:
        x = along_axis(transform.rows.reshape(-1, height), images)
        x = mix_channels(along_axis(transform.columns.reshape(terms, -1), x, frequencies))
        x = along_axis(transform.inverse_columns.reshape(-1, terms), x, frequencies)
        x = along_axis(transform.inverse_rows.reshape(height, -1), x)
    return x.reshape(height, width, batch, -1)


@functools.cache
def _transform(image_shape: tuple[int, ...], kernel_shape: tuple[int, ...]) -> _Transform:
    (rows, row_taps), (columns, column_taps) = map(_axis_waves, image_shape, kernel_shape)
    points = len(rows) * len(columns)
    kept = np.arange(len(rows) // 2 + 1)
    twins = np.where(2 * kept % len(rows) == 0, 1, 2)  # a real image's dropped frequencies mirror these
    rows, row_taps = rows[kept], row_taps[kept]

    def parts(z: np.ndarray, axis: int) -> np.ndarray:
        return np.stack([z.real, z.imag], axis)

    image = np.stack([columns, 1j * columns], axis=1)
    kernel = np.einsum("fi,gj->fgij", row_taps, column_taps)
    recombined = columns.conj()[:, None, :] * np.array([1 + 1j, -1, 1j])[:, None]
    matrices = (
        parts(rows, 1),
        np.stack([image.real + image.imag, image.imag, image.real], 1).reshape(-1, *image.shape[1:]),
        np.stack([kernel.real, kernel.real + kernel.imag, kernel.imag - kernel.real], 2).reshape(
            -1, np.prod(kernel_shape)
        ),
        parts(recombined.reshape(-1, image_shape[1]).T, 0),
        parts(rows.T * twins / points, 2),
    )
    return _Transform(*(matrix.astype(np.float32) for matrix in matrices))


def _axis_waves(size: int, taps: int) -> tuple[np.ndarray, np.ndarray]:
    """Each frequency's wave at the pixels and at the taps of one axis."""
    points = size + taps // 2
    exponent = -2j * np.pi * np.arange(points)[:, None] / points
    return np.exp(exponent * np.arange(size)), np.exp(exponent * ((taps - 1) // 2 - np.arange(taps)))
