"""Passes a known pulsar's mark to the other detections in its group.

Groups have chance members, and a false mark hides a discovery. So a member must also agree with
a marked one more closely than any of the table's known pulsars would by accident.
"""

import numpy as np

from pulsar_jax.matching import harmonics, sky
from pulsar_jax.matching.crowding import Crowding
from pulsar_jax.matching.known import Matches
from pulsar_jax.matching.ranges import expand_ranges, slices
from pulsar_jax.matching.signals import Signals
from pulsar_jax.matching.tolerances import dm_likelihood, repeat_likelihood

INHERITED = "group"
_MAX_DOUBT = 0.025  # set by the chance rates that benchmarks/known_pulsars.py measures
_DONORS_PER_GROUP = 8
_MEMBERS_AT_ONCE = 2**16
_RATIOS = dict(zip(harmonics.NAMES, harmonics.HARMONICS, strict=True))


def pass_through_groups(matches: Matches, signals: Signals, groups: np.ndarray, snr: np.ndarray) -> Matches:
    """Direct matches stay, and inherited ones are made afresh. `snr` may be NaN."""
    marked = np.flatnonzero(matches.name != "")
    is_stale = matches.basis[marked] == INHERITED
    direct, stale = marked[~is_stale], marked[is_stale]
    donors = _strongest_of_each_group(direct, groups, snr)
    if not len(donors) and not len(stale):
        return matches
    result = Matches(matches.name.copy(), matches.harmonic.copy(), matches.basis.copy())
    result.name[stale] = result.harmonic[stale] = result.basis[stale] = ""

    needs_mark = np.isin(groups, groups[donors])
    needs_mark[direct] = False
    members = np.flatnonzero(needs_mark)
    pulsars = _SeenPulsars(matches.name, signals, direct)
    for part in slices(len(members), _MEMBERS_AT_ONCE):
        some = members[part]
        starts, stops = (np.searchsorted(groups[donors], groups[some], side) for side in ("left", "right"))
        which, at = expand_ranges(starts, stops)
        member, donor = some[which], donors[at]
        log_ratio = np.log(signals.period_s[member] / signals.period_s[donor])
        ratio = harmonics.nearest_harmonics(log_ratio)
        offset = np.abs(log_ratio - harmonics.LOG_HARMONICS[ratio])
        doubt = pulsars.rivals(member, donor) * harmonics.TRIALS[ratio] / repeat_likelihood(offset)
        # Or any harmonic of a discovery that matched by chance would hide the discovery itself.
        is_the_source = (harmonics.LOG_HARMONICS[ratio] > 0) & (snr[member] > snr[donor])
        kept = np.flatnonzero((doubt <= _MAX_DOUBT) & ~is_the_source)
        kept = kept[np.argsort(doubt[kept], kind="stable")]
        heirs, first = np.unique(member[kept], return_index=True)
        best = kept[first]
        result.name[heirs] = matches.name[donor[best]]
        result.harmonic[heirs] = _multiply(matches.harmonic[donor[best]], ratio[best])
        result.basis[heirs] = INHERITED
    return result


def _strongest_of_each_group(rows: np.ndarray, groups: np.ndarray, snr: np.ndarray) -> np.ndarray:
    """In order of group."""
    rows = rows[groups[rows] > 0]
    rows = rows[np.lexsort((-snr[rows], groups[rows]))]
    place_in_group = np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows])
    return rows[place_in_group < _DONORS_PER_GROUP]


def _multiply(names: np.ndarray, ratios: np.ndarray) -> list[str]:
    """Empty where a table held something other than a harmonic."""
    pairs = list(zip(names, ratios.tolist(), strict=True))
    products = {
        (name, ratio): str(_RATIOS[name] * harmonics.HARMONICS[ratio]) if name in _RATIOS else ""
        for name, ratio in set(pairs)
    }
    return [products[pair] for pair in pairs]


class _SeenPulsars:
    """The pulsars that a table has direct matches to, each where its first detection lies."""

    def __init__(self, names: np.ndarray, signals: Signals, direct: np.ndarray) -> None:
        self._signals, self._direct = signals, direct
        _, first, self._pulsar = np.unique(names[direct].astype(str), return_index=True, return_inverse=True)
        self._count, rows = len(first), direct[first]
        self._crowding = Crowding(signals.ra_deg[rows], signals.dec_deg[rows], signals.dm[rows])

    def rivals(self, member: np.ndarray, donor: np.ndarray) -> np.ndarray:
        """For each unit of log period, those that would suit the member's position and DM as well."""
        signals, pulsar = self._signals, self._pulsar[np.searchsorted(self._direct, donor)]
        directions = (sky.directions(signals.ra_deg[rows], signals.dec_deg[rows]) for rows in (member, donor))
        nearby = self._crowding.rivals(pulsar, sky.separation_deg(*directions), self._count)
        dm_offset = np.abs(signals.dm[member] - signals.dm[donor])
        period_s = np.maximum(signals.period_s[member], signals.period_s[donor])
        in_dm = dm_likelihood(dm_offset, np.maximum(signals.dm[donor], 0), period_s)
        return nearby / in_dm + self._crowding.cluster_mates(pulsar)
