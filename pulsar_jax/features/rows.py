"""A panel as at most `ROWS` rows of equal noise, whatever resolution its file was written at."""

import dataclasses
import functools

import numpy as np

from pulsar_jax.formats.loudness import clipping_gains

ROWS = 32
_LOUDEST = 16  # times the typical row's variance


@dataclasses.dataclass(frozen=True)
class Rows:
    """A panel's live rows, with neighbours summed if there are too many.

    Attributes:
        values: (ROWS, bins), in units of a typical row's scatter. Zeros follow the first `count`.
        count: how many rows hold data.
        members: (count, the panel's rows), the share that each of the panel's rows has in each of these.
        clipped: the variance that was cut from loud rows, over the variance of as many typical rows.
    """

    values: np.ndarray
    count: int
    members: np.ndarray
    clipped: float


def even_rows(panel: np.ndarray) -> Rows:
    bins = panel.shape[1]
    relative = panel - panel[:, :1]  # in float64, as the offset may dwarf the signal
    means = relative @ _mean_weights(bins)
    variances = np.vecdot(relative, relative) / bins - means**2
    live = variances.nonzero()[0]
    if not live.size:  # they underflowed
        return Rows(np.full((ROWS, bins), np.nan, np.float32), 1, np.ones((1, len(panel))), 0.0)
    variances = variances[live]
    gains, typical = clipping_gains(variances, _LOUDEST)
    members, sums = _grouping(len(live))
    if len(live) < len(panel):
        relative, members = relative[live], _with_dead_rows(members, live, len(panel))
    values = (sums * (gains * typical**-0.5)) @ relative
    clipped = (1 - gains) ** 2 @ variances / (typical * len(live))
    return Rows(values.astype(np.float32), len(members), members, float(clipped))


def _with_dead_rows(members: np.ndarray, live: np.ndarray, rows: int) -> np.ndarray:
    widened = np.zeros((len(members), rows))
    widened[:, live] = members
    return widened


@functools.lru_cache(maxsize=64)
def _mean_weights(bins: int) -> np.ndarray:
    return np.full(bins, 1 / bins)


@functools.lru_cache(maxsize=256)
def _grouping(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Means (groups, rows) of whole neighbouring rows, and sums (ROWS, rows) that keep their noise."""
    count = min(rows, ROWS)
    belongs = np.arange(ROWS)[:, None] == np.arange(rows) * count // rows
    sizes = np.maximum(belongs.sum(axis=1, keepdims=True), 1)
    return (belongs / sizes)[:count], belongs / np.sqrt(sizes)
