"""Which signals a group's leader may claim.

In a large survey something agrees with everything, so a leader's period windows narrow with the number
of better signals around it, and it tries fewer ratios. That limits both chance members and the work.
"""

import dataclasses

import numpy as np

from pulsar_jax.matching import sky
from pulsar_jax.matching.harmonics import HARMONICS, LOG_HARMONICS, TRIALS
from pulsar_jax.matching.period_index import MAX_SEPARATION_DEG, PeriodIndex, key_of
from pulsar_jax.matching.ranges import expand_ranges, slices
from pulsar_jax.matching.tolerances import (
    DM_BANDS,
    dm_band,
    dm_error,
    dm_likelihood,
    period_error_between_folds,
    repeat_likelihood,
)

_MAX_CHANCE = 0.001
_LOG_PERIOD_RANGE = 5.0  # that a search's candidates mostly fill
_WIDEST_REACH = _MAX_CHANCE * _LOG_PERIOD_RANGE / 2
_MAX_DOUBT_UNPLACED, _LEAST_RIVALS = 0.02, 3
_FEW_DIGITS, _ROUNDING_ERROR = 5, 2e-4
_LEAST_USEFUL_REACH = 2e-5
_BEST_SIGNALS = 2**14  # which try every ratio
_SIMPLE_RATIOS = sum(ratio.numerator * ratio.denominator <= 16 for ratio in HARMONICS)
# A rarer ratio must agree more closely in DM, which pays for a wider window in period.
_DM_TIGHTENING = np.where(np.arange(len(HARMONICS)) < _SIMPLE_RATIOS, 1, 4)
_MAINS_HZ, _MAINS_HARMONICS, _MAINS_WANDER = (50, 60), 8, 0.002
_AT_ONCE, _RUN = 2**18, 1024


@dataclasses.dataclass(frozen=True, eq=False)
class Windows:
    """Ranges of `Neighbours.filed` that agree with a leader in period, best leader first."""

    leader: np.ndarray
    harmonic: np.ndarray
    start: np.ndarray
    stop: np.ndarray


class Neighbours:
    """Signals are numbered from the best. `tries` is how many ratios each one tries as a leader."""

    def __init__(self, index: PeriodIndex) -> None:
        self._index = index
        self.filed, self._filed_keys = index.filed, index.keys[:-1]
        self._rivals = _count_rivals(index)
        useful = _WIDEST_REACH / _LEAST_USEFUL_REACH / self._rivals.min(axis=1)
        self.tries = np.clip(useful, 1, _SIMPLE_RATIOS).astype(np.uint8)
        self.tries[index.filed[index.in_line[:-1]]] = _SIMPLE_RATIOS
        self.tries[:_BEST_SIGNALS] = len(HARMONICS)

    def keep_only(self, free: np.ndarray) -> None:
        """Drops the signals that can no longer be claimed from `filed`. Windows keep their widths."""
        kept = free[self.filed]
        self.filed, self._filed_keys = self.filed[kept], self._filed_keys[kept]

    def windows(self, leaders: np.ndarray) -> Windows:
        index, cells = self._index, self._index.searched.shape[1]
        which, attempt = expand_ranges(np.zeros(len(leaders), int), cells * self.tries[leaders].astype(int))
        leader, harmonic, cell = leaders[which], attempt // cells, attempt % cells
        centres = key_of(index.searched[leader, cell], index.log_period[leader] + LOG_HARMONICS[harmonic])
        # Searching in the index's own order keeps it in cache.
        order = np.argsort(centres)
        leader, harmonic, cell, centres = leader[order], harmonic[order], cell[order], centres[order]
        shorter_s = np.exp(index.log_period[leader] + np.minimum(LOG_HARMONICS, 0)[harmonic])
        full = period_error_between_folds(shorter_s)
        affordable = (_WIDEST_REACH * _DM_TIGHTENING / TRIALS)[harmonic] / self._rivals[leader, cell]
        above = _search_in_order(index.keys, centres)
        gap_above, gap_below = index.keys[above] - centres, np.abs(centres - index.keys[above - 1])
        # A line is no accident, however poorly its signals rank.
        on_line = index.in_line[above - (gap_below < gap_above)] & (harmonic < _SIMPLE_RATIOS)
        reach = np.where(on_line, full, np.minimum(full, affordable))
        # At a ratio of 1 the nearest key is the leader's own.
        is_itself = (gap_above == 0) & (harmonic == 0) & (cell == 0)
        gap_above[is_itself] = index.keys[above[is_itself] + 1] - centres[is_itself]
        occupied = np.flatnonzero(np.minimum(gap_above, gap_below) <= reach)
        centres, reach = centres[occupied], reach[occupied]
        starts = _search_in_order(self._filed_keys, centres - reach)
        stops = _search_in_order(self._filed_keys, centres + reach)
        order = np.argsort(leader[occupied])
        return Windows(leader[occupied[order]], harmonic[occupied[order]], starts[order], stops[order])

    def agree(self, leader: np.ndarray, member: np.ndarray, harmonic: np.ndarray) -> np.ndarray:
        """In all but period. An unknown DM agrees only with another."""
        index = self._index
        dm, member_dm = index.dm[leader], index.dm[member]
        periods_s = np.exp(index.log_period[leader]), np.exp(index.log_period[member])
        longer_s, shorter_s = np.maximum(*periods_s), np.minimum(*periods_s)
        allowed = dm_error(dm, longer_s) / _DM_TIGHTENING[harmonic]
        agrees = (np.abs(dm - member_dm) <= allowed) | (np.isnan(dm) & np.isnan(member_dm))
        at = np.flatnonzero(agrees)
        separation = sky.separation_deg(index.directions(leader[at]), index.directions(member[at]))
        # The mains turns up at every DM, so it would pass for a harmonic of many a pulsar.
        shorter_is_mains, longer_is_mains = _is_mains(shorter_s[at]), _is_mains(longer_s[at])
        only_one_is_mains = shorter_is_mains & ~longer_is_mains & (harmonic[at] > 0)
        is_dispersed = ~index.terrestrial[leader[at]]
        agrees[at] = ~(separation > MAX_SEPARATION_DEG) & ~(only_one_is_mains & is_dispersed)
        at = at[np.isnan(separation) & is_dispersed & ~(shorter_is_mains & longer_is_mains)]
        agrees[at] &= self._doubt(leader[at], member[at], harmonic[at]) <= _MAX_DOUBT_UNPLACED
        return agrees

    def _doubt(self, leader: np.ndarray, member: np.ndarray, harmonic: np.ndarray) -> np.ndarray:
        """The odds of an accident. With no position, every better signal in the table is a rival."""
        dm, log_period = self._index.dm, self._index.log_period
        period_offset = np.abs(log_period[member] - log_period[leader] - LOG_HARMONICS[harmonic])
        # Periods copied from a list, with few digits, often agree exactly by accident.
        is_rounded = _has_few_digits(log_period[leader]) | _has_few_digits(log_period[member])
        period_offset = np.maximum(period_offset, _ROUNDING_ERROR * is_rounded)
        longer_s = np.exp(np.maximum(log_period[leader], log_period[member]))
        in_dm = dm_likelihood(np.abs(dm[leader] - dm[member]), dm[leader], longer_s)
        return (leader + _LEAST_RIVALS) * TRIALS[harmonic] / (repeat_likelihood(period_offset) * in_dm)


def _search_in_order(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """np.searchsorted, for values that are nearly sorted: each run of them needs few of the keys."""
    found = np.empty(len(values), int)
    for part in slices(len(values), _RUN):
        first, last = np.searchsorted(keys, (values[part].min(), values[part].max()))
        found[part] = first + np.searchsorted(keys[first:last], values[part])
    return found


def _count_rivals(index: PeriodIndex) -> np.ndarray:
    """About how many signals of a like DM, and at least as good, search each of a signal's cells."""
    count = len(index.dm)
    crowds = index.searched.astype(np.int32) * DM_BANDS
    for part in slices(count, _AT_ONCE):
        crowds[part] += dm_band(index.dm[part])[:, None]
    others = (np.bincount(crowds.ravel()) - 1).astype(np.float32)
    share_as_good = np.arange(count, dtype=np.float32)[:, None] / count
    return 1 + others[crowds] * share_as_good


def _has_few_digits(log_period: np.ndarray) -> np.ndarray:
    leading_digits = 10 ** (log_period / np.log(10) % 1 + _FEW_DIGITS - 1)
    return np.abs(leading_digits - np.round(leading_digits)) < 1e-6


def _is_mains(period_s: np.ndarray) -> np.ndarray:
    multiples = 1 / np.outer(_MAINS_HZ, period_s)
    nearest = np.clip(np.round(multiples), 1, _MAINS_HARMONICS)
    return np.abs(multiples / nearest - 1).min(axis=0) <= _MAINS_WANDER
