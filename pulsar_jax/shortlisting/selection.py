"""Which rows of a marked table could be new, and an account of all the others."""

import dataclasses

import numpy as np

from pulsar_jax.tables.scores import Scores

_LOOSE_BASES = ("no position", "far position")


@dataclasses.dataclass(frozen=True)
class Selection:
    """Every row of the table is in `rows` or in exactly one of the counts.

    Attributes:
        rows: best first.
        repeats: passed, but belong to the group of a better row.
        known: passed and lead their group, but match a catalogued pulsar.
        over_count: would be in `rows` if there were room.
        loosely_known: how many of `known` match in period and DM alone.
    """

    rows: np.ndarray
    unscored: int
    below: int
    repeats: int
    known: int
    over_count: int
    loosely_known: int


def select(scores: Scores, min_score: float, count: int, include_known: bool) -> Selection:
    """A group is known only if its best row is: a discovery's weak harmonic can match by chance."""
    passed = np.flatnonzero(scores.score >= min_score)
    passed = passed[np.argsort(-scores.log_odds()[passed], kind="stable")]
    first_of_each = np.unique(scores.group[passed], return_index=True, equal_nan=False)[1]
    leaders = passed[np.sort(first_of_each)]
    is_known = (scores.known_pulsar[leaders] != "") & (not include_known)
    wanted = leaders[~is_known]
    scored = int(scores.scored.sum())
    return Selection(
        rows=wanted[:count],
        unscored=len(scores) - scored,
        below=scored - len(passed),
        repeats=len(passed) - len(leaders),
        known=int(is_known.sum()),
        over_count=len(wanted[count:]),
        loosely_known=int(np.isin(scores.known_basis[leaders[is_known]], _LOOSE_BASES).sum()),
    )


def account_of(selection: Selection, min_score: float) -> list[str]:
    """A line for each reason that rows were left out."""
    known = "matching a known pulsar"
    if selection.loosely_known:
        known += f", {selection.loosely_known:,} of them in period and DM alone"
    counts = {
        f"scoring below {min_score:g}": selection.below,
        "repeating a better candidate": selection.repeats,
        f"{known} (--include_known keeps them)": selection.known,
        "beyond --count, which could be new too": selection.over_count,
        "without a score, which could be new too: see the scores' error column": selection.unscored,
    }
    return [f"{count:,} {reason}" for reason, count in counts.items() if count]


def members_of_groups(scores: Scores, rows: np.ndarray) -> list[np.ndarray]:
    """For each of `rows`, the other rows of its group, best first."""
    members = np.flatnonzero(np.isin(scores.group, scores.group[rows]))
    members = members[np.lexsort((-scores.log_odds()[members], scores.group[members]))]
    groups = scores.group[members]
    starts = np.searchsorted(groups, scores.group[rows], "left")
    stops = np.searchsorted(groups, scores.group[rows], "right")
    whole = (members[start:stop] for start, stop in zip(starts, stops, strict=True))
    return [group[group != row] for row, group in zip(rows, whole, strict=True)]
