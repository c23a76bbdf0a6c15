"""Groups repeat detections and harmonics of one signal.

Best first, each signal that is still free leads a group and claims the free signals that agree with
it. Every member agrees with the leader itself, so groups cannot grow by chains.
"""

import numpy as np
from numpy.typing import ArrayLike

from pulsar_jax.matching.neighbours import Neighbours
from pulsar_jax.matching.period_index import MAX_LOG_PERIOD, PeriodIndex
from pulsar_jax.matching.ranges import expand_ranges
from pulsar_jax.matching.signals import Signals

_TRIES_AT_ONCE, _PAIRS_AT_ONCE = 2**18, 2**18
_FIRST_STRIDE = 1024


def group_repeats(signals: Signals, rank: ArrayLike) -> np.ndarray:
    """A group number for each signal: from 1, in order of the groups' best members, and 0 if it is alone.

    Args:
        rank: higher is better, such as the logit. NaN comes last, and a tie goes to the earlier signal.
    """
    rank = np.asarray(rank, float)
    if rank.shape != (len(signals),):
        raise ValueError(f"{len(signals)} signals need as many ranks, not {rank.shape}")
    rows = np.argsort(-rank, kind="stable").astype(np.int32)
    rows = rows[(np.abs(np.log(signals.period_s)) < MAX_LOG_PERIOD)[rows]]
    groups = np.zeros(len(signals), int)
    if len(rows) > 1:
        distinct, copy_of = _distinct(signals, rows)
        leaders = _find_leaders(Neighbours(PeriodIndex(signals, distinct)))[copy_of]
        has_members = np.bincount(leaders) > 1
        groups[rows] = (np.cumsum(has_members) * has_members)[leaders]
    return groups


def _distinct(signals: Signals, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of identical rows, in the same order, and which of those each row equals."""
    suspects = _repeated(signals.period_s[rows])
    columns = signals.period_s, signals.dm, signals.ra_deg, signals.dec_deg
    values = np.column_stack([column[rows[suspects]] for column in columns])
    as_bytes = values.view((np.void, len(columns) * values.itemsize)).ravel()
    _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    originals = suspects[first][inverse]
    is_first = np.ones(len(rows), bool)
    is_first[suspects] = originals == suspects
    numbers = np.cumsum(is_first, dtype=np.int32) - 1
    numbers[suspects] = numbers[originals]
    return rows[is_first], numbers


def _repeated(values: np.ndarray) -> np.ndarray:
    """The indices, in order, of the values that occur more than once."""
    order = np.argsort(values)
    ties = np.flatnonzero(np.diff(values[order]) == 0)
    is_repeated = np.zeros(len(values), bool)
    is_repeated[order[ties]] = is_repeated[order[ties + 1]] = True
    return np.flatnonzero(is_repeated)


def _find_leaders(neighbours: Neighbours) -> np.ndarray:
    """Each signal's leader. Batches give the same result as taking one leader at a time."""
    count = len(neighbours.tries)
    leader_of, free = np.arange(count, dtype=np.int32), np.ones(count, bool)
    done, stride, wasted = 0, _FIRST_STRIDE, 0
    while done < count:
        leaders = done + np.flatnonzero(free[done : done + stride])
        end = _end_of_batch(leaders, neighbours.tries[leaders], _TRIES_AT_ONCE, done + stride)
        windows = neighbours.windows(leaders[leaders < end])
        # In a dense line the first leader claims the rest, whose own pairs need never be listed.
        end = _end_of_batch(windows.leader, windows.stop - windows.start, _PAIRS_AT_ONCE, end)
        taken = np.searchsorted(windows.leader, end)
        window, at = expand_ranges(windows.start[:taken], windows.stop[:taken])
        leader, member = windows.leader[window], neighbours.filed[at]
        available = np.flatnonzero(free[member] & (member > leader))
        leader, member = leader[available], member[available]
        linked = neighbours.agree(leader, member, windows.harmonic[window[available]])
        # Otherwise every later leader on a line would list its claimed signals again.
        wasted += len(at) - len(available)
        _claim(leader[linked], member[linked], leader_of, free)
        free[done:end] = False
        if wasted > len(neighbours.filed):
            neighbours.keep_only(free)
            wasted = 0
        done, stride = end, 2 * (end - done)
    return leader_of


def _end_of_batch(leaders: np.ndarray, costs: np.ndarray, budget: int, end: int) -> int:
    """Just past the leader that spends the budget, or `end` if none does."""
    last = np.searchsorted(np.cumsum(costs, dtype=int), budget)
    return int(leaders[last]) + 1 if last < len(leaders) else end


def _claim(leader: np.ndarray, member: np.ndarray, leader_of: np.ndarray, free: np.ndarray) -> None:
    claimants, first = np.unique(leader, return_index=True)
    for claimant, members in zip(claimants, np.split(member, first)[1:], strict=True):
        if free[claimant]:
            members = members[free[members]]
            leader_of[members], free[members] = claimant, False
