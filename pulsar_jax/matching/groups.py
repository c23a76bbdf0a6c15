"""Groups repeat detections and harmonics of one signal.

Best first, each signal that is still free leads a group and claims the free signals that agree with
it. Every member agrees with the leader itself, so groups cannot grow by chains. In a large survey
something agrees with everything, so a leader's period windows narrow with the number of better
signals around it. That limits both chance members and the work.
"""

import numpy as np
from numpy.typing import ArrayLike

from pulsar_jax.matching import sky
from pulsar_jax.matching.ranges import expand_ranges
from pulsar_jax.matching.signals import Signals
from pulsar_jax.matching.sky_cells import assign_cells
from pulsar_jax.matching.tolerances import EARTH_DOPPLER, LOG_HARMONICS, TRIALS, dm_error, period_error

_MAX_SEPARATION_DEG = 2.0
_TERRESTRIAL_DM = 2.0
_MAX_CHANCE = 0.001
_LOG_PERIOD_RANGE = 5.0  # that a search's candidates mostly fill
_DM_BANDS = 128
_LINE_SIGNALS, _LINE_SURROUNDINGS = 10, 10
_MAX_LOG_PERIOD = 25
_CELL_STRIDE = 64  # over twice that and a harmonic, so that one cell's keys never reach the next
_LEADERS_AT_ONCE, _PAIRS_AT_ONCE = 8192, 2**16


def group_repeats(signals: Signals, rank: ArrayLike) -> np.ndarray:
    """A group number for each signal: from 1, in order of the groups' best members, and 0 if it is alone.

    Args:
        rank: higher is better, such as the logit. NaN comes last, and a tie goes to the earlier signal.
    """
    rank = np.asarray(rank, float)
    if rank.shape != (len(signals),):
        raise ValueError(f"{len(signals)} signals need as many ranks, not {rank.shape}")
    rows = np.argsort(-rank, kind="stable")
    rows = rows[np.abs(np.log(signals.period_s[rows])) < _MAX_LOG_PERIOD]
    groups = np.zeros(len(signals), int)
    if len(rows) > 1:
        distinct, copy_of = _distinct(signals, rows)
        leaders = _find_leaders(_Neighbours(signals, distinct))[copy_of]
        has_members = np.bincount(leaders) > 1
        groups[rows] = (np.cumsum(has_members) * has_members)[leaders]
    return groups


def _distinct(signals: Signals, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of identical rows, in the same order, and which of those each row equals."""
    columns = signals.period_s, signals.dm, signals.ra_deg, signals.dec_deg
    values = np.column_stack([column[rows] for column in columns])
    as_bytes = values.view((np.void, values.strides[0])).ravel()
    _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    in_order = np.sort(first)
    return rows[in_order], np.searchsorted(in_order, first)[inverse]


def _period_tolerance(period_s: np.ndarray) -> np.ndarray:
    """Two detections may be half a year apart."""
    return 2 * EARTH_DOPPLER + period_error(period_s)


class _Neighbours:
    """An index by sky cell and period. Signals are numbered from the best."""

    def __init__(self, signals: Signals, rows: np.ndarray) -> None:
        self.period_s, self.dm = signals.period_s[rows], signals.dm[rows]
        self.directions = sky.directions(signals.ra_deg[rows], signals.dec_deg[rows])
        # Undispersed interference is the same signal wherever the telescope points.
        terrestrial = self.dm < _TERRESTRIAL_DM
        self.dm[terrestrial], self.directions[terrestrial] = 0, (0, 0, 1)
        filed, cells, self.searched = assign_cells(self.directions, _MAX_SEPARATION_DEG)
        keys = cells * _CELL_STRIDE + np.log(self.period_s)[filed]
        order = np.argsort(keys)
        self.keys, self.filed = np.append(keys[order], np.inf), filed[order]
        self.rivals, self.in_line = self._count_rivals(), self._find_lines()
        self._filed_keys = self.keys[:-1]

    def keep_only(self, free: np.ndarray) -> None:
        """Drops the signals that can no longer be claimed from `filed`. Windows keep their widths."""
        kept = free[self.filed]
        self.filed, self._filed_keys = self.filed[kept], self._filed_keys[kept]

    def _count_rivals(self) -> np.ndarray:
        """About how many signals of a like DM, and at least as good, search the same cell."""
        band = np.nan_to_num(np.minimum(6 * np.log1p(self.dm / 10) + 1, _DM_BANDS - 1)).astype(int)
        crowd = self.searched * _DM_BANDS + band[:, None]
        share_as_good = np.arange(len(band))[:, None] / len(band)
        return 1 + (np.bincount(crowd.ravel())[crowd] - 1) * share_as_good

    def _find_lines(self) -> np.ndarray:
        """Which keys lie in a spike of many signals at one period, such as the mains."""
        keys, reach = self.keys[:-1], _period_tolerance(self.period_s)[self.filed]
        inside, around = (
            np.searchsorted(keys, keys + width * reach) - np.searchsorted(keys, keys - width * reach)
            for width in (1, _LINE_SURROUNDINGS)
        )
        return np.append((inside >= _LINE_SIGNALS) & (2 * inside > around), False)

    def windows(self, leaders: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The leader, start and stop of each range of `filed` that agrees in period, best leader first."""
        # Searching in the index's own order keeps it in cache.
        leaders = leaders[np.lexsort((self.period_s[leaders], self.searched[leaders, 0]))]
        period_s = self.period_s[leaders, None, None]
        centres = self.searched[leaders, :, None] * _CELL_STRIDE + np.log(period_s) + LOG_HARMONICS
        full = _period_tolerance(period_s * np.exp(np.minimum(LOG_HARMONICS, 0)))
        affordable = _MAX_CHANCE * _LOG_PERIOD_RANGE / 2 / self.rivals[leaders, :, None] / TRIALS
        above = np.searchsorted(self.keys, centres)
        gap_above, gap_below = self.keys[above] - centres, np.abs(centres - self.keys[above - 1])
        # A line is no accident, however poorly its signals rank.
        on_line = self.in_line[above - (gap_below < gap_above)]
        reach = np.where(on_line, full, np.minimum(full, affordable))
        occupied = np.nonzero(np.minimum(gap_above, gap_below) <= reach)
        leader, centres, reach = leaders[occupied[0]], centres[occupied], reach[occupied]
        starts = np.searchsorted(self._filed_keys, centres - reach)
        stops = np.searchsorted(self._filed_keys, centres + reach, "right")
        order = np.argsort(leader)
        return leader[order], starts[order], stops[order]

    def agree(self, leader: np.ndarray, member: np.ndarray) -> np.ndarray:
        """In DM and position. An unknown DM agrees only with another."""
        dm, member_dm = self.dm[leader], self.dm[member]
        allowed = dm_error(dm, np.maximum(self.period_s[leader], self.period_s[member]))
        agrees = (np.abs(dm - member_dm) <= allowed) | (np.isnan(dm) & np.isnan(member_dm))
        separation = sky.separation_deg(self.directions[leader[agrees]], self.directions[member[agrees]])
        agrees[agrees] = ~(separation > _MAX_SEPARATION_DEG)
        return agrees


def _find_leaders(neighbours: _Neighbours) -> np.ndarray:
    """Each signal's leader. Batches give the same result as taking one leader at a time."""
    count = len(neighbours.dm)
    leader_of, free = np.arange(count), np.ones(count, bool)
    done, stride, wasted = 0, _LEADERS_AT_ONCE, 0
    while done < count:
        leaders = done + np.flatnonzero(free[done : done + stride])
        leader, starts, stops = neighbours.windows(leaders)
        # In a dense line the first leader claims the rest, whose own pairs need never be listed.
        over_budget = np.flatnonzero(np.cumsum(stops - starts) > _PAIRS_AT_ONCE)
        end = leader[over_budget[0]] + 1 if len(over_budget) else done + stride
        taken = np.searchsorted(leader, end)
        window, at = expand_ranges(starts[:taken], stops[:taken])
        member = neighbours.filed[at]
        available = np.flatnonzero(free[member])
        leader, member = leader[window[available]], member[available]
        linked = (member > leader) & neighbours.agree(leader, member)

        claimants, first = np.unique(leader[linked], return_index=True)
        for claimant, members in zip(claimants, np.split(member[linked], first)[1:], strict=True):
            if free[claimant]:
                members = members[free[members]]
                leader_of[members], free[members] = claimant, False
        free[done:end] = False
        # Otherwise every later leader on a line would list its claimed signals again.
        wasted += len(at) - len(available)
        if wasted > len(neighbours.filed):
            neighbours.keep_only(free)
            wasted = 0
        done, stride = end, min(2 * (end - done), _LEADERS_AT_ONCE)
    return leader_of
