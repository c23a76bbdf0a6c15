"""Which rows of a marked table could be new, and an account of all the others."""

import dataclasses

import numpy as np

from pulsar_jax.tables.scores import Scores

_LOOSE_BASES = ("no position", "far position")


@dataclasses.dataclass(frozen=True)
class Shortlist:
    """Every row of the table is in `rows` or in exactly one of the counts.

    Attributes:
        rows: best first.
        repeats: passed, but belong to the group of a better row.
        known: passed and lead their group, but match a catalogued pulsar.
        over_count: would be in `rows` if there were room.
        loose_repeats: how many of `repeats` were grouped without a position, so perhaps by chance.
        loosely_known: how many of `known` match in period and DM alone.
    """

    rows: np.ndarray
    unscored: int
    below: int
    repeats: int
    known: int
    over_count: int
    loose_repeats: int
    loosely_known: int


def select(scores: Scores, min_score: float, count: int, include_known: bool) -> Shortlist:
    """A discovery can join a known pulsar's group by chance, and its weak harmonic can match by chance.

    So a group's best row leads it, and if that is known, so does its best row that is not.
    """
    passed = np.flatnonzero(scores.score >= min_score)
    passed = passed[np.argsort(-scores.log_odds()[passed], kind="stable")]
    unmarked = np.flatnonzero(scores.known_pulsar[passed] == "")
    first_unmarked = unmarked[_first_of_each(scores.group[passed[unmarked]])]
    first_of_each = np.union1d(_first_of_each(scores.group[passed]), first_unmarked)
    leaders = passed[first_of_each]
    is_known = (scores.known_pulsar[leaders] != "") & (not include_known)
    wanted = leaders[~is_known]
    repeats = np.delete(passed, first_of_each)
    unplaced_groups = scores.group[leaders[np.isnan(scores.ra_deg[leaders])]]
    is_loose = np.isnan(scores.ra_deg[repeats]) | np.isin(scores.group[repeats], unplaced_groups)
    scored = int(scores.scored.sum())
    return Shortlist(
        rows=wanted[:count],
        unscored=len(scores) - scored,
        below=scored - len(passed),
        repeats=len(repeats),
        known=int(is_known.sum()),
        over_count=len(wanted[count:]),
        loose_repeats=int(is_loose.sum()),
        loosely_known=int(np.isin(scores.known_basis[leaders[is_known]], _LOOSE_BASES).sum()),
    )


def _first_of_each(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_index=True, equal_nan=False)[1]


def account_of(selection: Shortlist, min_score: float) -> list[str]:
    """A line for each reason that rows were left out."""
    repeats = f"repeating a better candidate{_without_position(selection.loose_repeats)}"
    known = f"matching a known pulsar{_without_position(selection.loosely_known)}"
    counts = {
        f"scoring below {min_score:g}": selection.below,
        repeats: selection.repeats,
        f"{known} (--include_known keeps them)": selection.known,
        "beyond --count, which could be new too": selection.over_count,
        "without a score, which could be new too: see the scores' error column": selection.unscored,
    }
    return [f"{count:,} {reason}" for reason, count in counts.items() if count]


def _without_position(count: int) -> str:
    return f", {count:,} of them in period and DM alone" if count else ""


def members_of_groups(scores: Scores, rows: np.ndarray) -> list[np.ndarray]:
    """For each of `rows`, the other rows of its group, best first."""
    members = np.flatnonzero(np.isin(scores.group, scores.group[rows]))
    members = members[np.lexsort((-scores.log_odds()[members], scores.group[members]))]
    groups = scores.group[members]
    starts = np.searchsorted(groups, scores.group[rows], "left")
    stops = np.searchsorted(groups, scores.group[rows], "right")
    whole = (members[start:stop] for start, stop in zip(starts, stops, strict=True))
    return [group[group != row] for row, group in zip(rows, whole, strict=True)]
