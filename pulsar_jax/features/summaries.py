"""The small statistics that the `weighted` and `matched` recipes are made of."""

import functools
from collections.abc import Iterator

import numpy as np

from pulsar_jax.features.harmonics import orders

_BAND_EDGES = np.array([0, 1, 2, 3, 4, 6, 10, 16, 64])  # harmonics
_BRIGHTEST_SHARES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24]) / 32


def side_by_side(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Over the last axis, which is kept."""
    return np.vecdot(first, second)[..., None]


def sum_by_band(excess: np.ndarray) -> np.ndarray:
    """Excess power in bands of harmonics, in standard deviations: zero if a band was not sampled."""
    return excess @ _bands(excess.shape[1])[0]


def mean_by_band(values: np.ndarray) -> np.ndarray:
    return values @ _bands(values.shape[1])[1]


def relative_to_best(excess: np.ndarray) -> np.ndarray:
    """Trials' excess powers as shares of the greatest, fading to zero where none is significant."""
    return 2 * excess / (np.maximum(excess.max(axis=-1, keepdims=True), 0) + 5)


def power_weights(matched: np.ndarray) -> np.ndarray:
    """Sums the powers of a pulse's main harmonics, whatever their phases, and keeps unit noise."""
    weights = matched**2 * (matched > 0.1 * matched.max(axis=1, keepdims=True))
    return weights / np.sqrt(dot(weights, weights))


def doubled_shifts(step: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Waves that shift by 1, 2, 4, ... steps. Squaring a wave is far cheaper than making another."""
    yield step
    for _ in range(count - 1):
        step = step * step
        yield step


@functools.lru_cache(maxsize=512)
def all_but_brightest(rows: int) -> np.ndarray:
    """(rows, shares): sums over sorted rows that leave out the last share, but never every row."""
    return np.clip(np.maximum(rows * (1 - _BRIGHTEST_SHARES), 1) - np.arange(rows)[:, None], 0, 1)


@functools.cache
def _bands(count: int) -> tuple[np.ndarray, np.ndarray]:
    """(harmonics, bands): sums that keep unit noise, and means."""
    members = (orders(count)[:, None] > _BAND_EDGES[:-1]) & (orders(count)[:, None] <= _BAND_EDGES[1:])
    sizes = np.maximum(members.sum(axis=0), 1)
    return (members / np.sqrt(sizes)).astype(np.float32), (members / sizes).astype(np.float32)
