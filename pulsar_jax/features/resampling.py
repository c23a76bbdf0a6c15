"""Interpolating up and averaging down, as matrices."""

import functools

import numpy as np

_POLE = np.sqrt(3) - 2
_REACH = 30  # the pole's 30th power is below float64's rounding


@functools.lru_cache(maxsize=512)
def averaging_matrix(size: int, cells: int) -> np.ndarray:
    """(cells, size): how much of each equal cell each sample covers."""
    edges = np.arange(cells + 1)[:, None] * size / cells
    return (np.diff(np.clip(edges - np.arange(size), 0, 1), axis=0) * cells / size).astype(np.float32)


def cubic_spline_matrix(positions: np.ndarray, size: int) -> np.ndarray:
    """(positions, size) weights equal to scipy.ndimage.map_coordinates with mirrored ends.

    The closed form (Unser 1999) keeps memory linear in `size` and SciPy's import out of the workers.
    """
    knots = np.floor(positions).astype(int)[:, None] + np.arange(-1, 3)
    distance = np.abs(positions[:, None] - knots)
    basis = np.where(distance < 1, 2 / 3 - distance**2 + distance**3 / 2, (2 - distance) ** 3 / 6)
    lags = np.arange(-_REACH, _REACH + 1)
    weights = basis[..., None] * np.sqrt(3) * _POLE ** np.abs(lags)
    samples = (knots[..., None] + lags) % (2 * size - 2)
    matrix = np.zeros((len(positions), size))
    rows = np.arange(len(positions))[:, None, None]
    np.add.at(matrix, (rows, np.minimum(samples, 2 * size - 2 - samples)), weights)
    return matrix
