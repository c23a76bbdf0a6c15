"""Joins labels to candidates by name, never by order."""

import array
import collections
import dataclasses
import logging
import os
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.inputs.paths import NOT_UTF8, is_undecodable, stem
from pulsar_jax.tables.labels import UNLABELLED, Label
from pulsar_jax.tables.namesakes import Namesakes, labelled_directories
from pulsar_jax.tables.places import Places
from pulsar_jax.tables.targets import Target, composed, targets_of

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, slots=True)
class _Found:
    """What one label names."""

    label: Label
    rows: Sequence[int] = ()
    guessed: bool = False  # some of its directories could not be checked
    namesake: str = ""  # a candidate with its base name


def join_labels(
    labels: Sequence[Label], names: Sequence[str], identities: np.ndarray | None = None
) -> np.ndarray:
    """Each candidate's label: 1, 0 or UNLABELLED."""
    return label_values(match_labels(labels, names, identities)[0], len(names))


def label_values(matched: Mapping[int, Label], count: int) -> np.ndarray:
    values = np.full(count, UNLABELLED, np.int8)
    values[list(matched)] = [label.value for label in matched.values()]
    return values


def match_labels(
    labels: Sequence[Label], names: Sequence[str], identities: np.ndarray | None = None
) -> tuple[dict[int, Label], int]:
    """The label of each row that has one, and how many labels matched no candidate.

    Raises:
        InputError: as `all_matches` does, and if labels disagree or none matches at all.
    """
    matches, unmatched = _join(labels, names, identities)
    _refuse_conflicts(matches, names)
    if unmatched:
        examples = ", ".join(f"{each.label.name} ({each.label.place})" for each in unmatched[:3])
        summary = f"{len(unmatched)} of {len(labels)} labels match no candidate, such as {examples}"
        message = "; ".join([summary, *_encoding_cause(unmatched), *_directory_cause(unmatched)])
        if not matches:
            raise InputError(message)
        log.warning("%s", message)
    return {row: max(given, key=_weight) for row, given in matches.items()}, len(unmatched)


def all_matches(
    labels: Sequence[Label], names: Sequence[str], identities: np.ndarray | None = None
) -> tuple[dict[int, list[Label]], list[Label]]:
    """Each labelled row's labels in the order given, agreeing or not, and those that match no row.

    Args:
        labels: as read.
        names: the candidates' paths.
        identities: equal for copies of one candidate, which a label may then name together.

    Raises:
        InputError: if a name is ambiguous.
    """
    matches, unmatched = _join(labels, names, identities)
    for cause in _encoding_cause(unmatched):
        log.warning("%s", cause)
    return matches, [each.label for each in unmatched]


def disagree(labels: Iterable[Label]) -> bool:
    """Whether one says pulsar and another non-pulsar."""
    return {0, 1} <= {label.value for label in labels}


def _join(
    labels: Sequence[Label], names: Sequence[str], identities: np.ndarray | None
) -> tuple[dict[int, list[Label]], list[_Found]]:
    found = _look_up(labels, names)
    matches: dict[int, list[Label]] = {}
    for each in found:
        if len(each.rows) > 1 and (identities is None or len(set(identities[each.rows])) > 1):
            raise InputError(
                f"{each.label.place}: {each.label.name} is ambiguous: it could be {names[each.rows[0]]} "
                f"or {names[each.rows[1]]}; give more of its path"
            )
        for row in each.rows:
            matches.setdefault(row, []).append(each.label)
    guessed = [each for each in found if each.guessed]
    if guessed:
        log.warning(
            "%d labels were joined by the end of their names alone, as the files could not be found: "
            "%s is taken for %s",
            len(guessed),
            guessed[0].label.name,
            names[guessed[0].rows[0]],
        )
    return matches, [each for each in found if not each.rows]


def _look_up(labels: Sequence[Label], names: Sequence[str]) -> list[_Found]:
    """Only the candidates that share a base name with a label are indexed."""
    spellings = [targets_of(label) for label in labels]
    targets = [target for each in spellings for target in each]
    rows_named = {
        by_stem: _rows_by_base(names, {each.base for each in targets if each.by_stem == by_stem}, by_stem)
        for by_stem in (False, True)
    }
    waiting: dict[tuple[str, bool, bool], dict[int, Target]] = collections.defaultdict(dict)
    for index, each in enumerate(spellings):
        target = next((target for target in each if target.base in rows_named[target.by_stem]), None)
        if target:
            waiting[target.base, target.by_stem, target.indirect][index] = target
    places = Places(names, [rows for named in rows_named.values() for rows in named.values()])
    labelled = labelled_directories(targets)
    found = [_Found(label) for label in labels]
    for (base, by_stem, indirect), group in waiting.items():
        rows = rows_named[by_stem][base]
        namesakes = Namesakes(rows, places, indirect)
        for index, target in group.items():
            named = namesakes.named_by(target)
            guessed = [] if named else namesakes.guessed_for(target, labelled)
            found[index] = _Found(labels[index], named or guessed, bool(guessed), names[rows[0]])
    return found


def _rows_by_base(names: Iterable[str], wanted: set[str], by_stem: bool) -> Mapping[str, Sequence[int]]:
    rows: dict[str, array.array[int]] = collections.defaultdict(lambda: array.array("q"))
    bases = (name[name.rfind("/") + 1 :] for name in (names if wanted else ()))
    for row, base in enumerate(map(stem, bases) if by_stem else bases):
        if not base.isascii():
            base = composed(base)
        if base in wanted:
            rows[base].append(row)
    return rows


def _refuse_conflicts(matches: Mapping[int, Sequence[Label]], names: Sequence[str]) -> None:
    conflicts = [
        f"{names[row]} has contradictory labels: " + " and ".join(map(_describe, given))
        for row, given in matches.items()
        if disagree(given)
    ]
    if len(conflicts) > 1:
        conflicts.insert(0, f"the labels of {len(conflicts)} candidates disagree:")
    if conflicts:
        raise InputError("\n  ".join(conflicts))


def _describe(label: Label) -> str:
    author = f" by {label.labeller}" if label.labeller else ""
    return f"{label.kind}{author} ({label.place})"


def _encoding_cause(unmatched: Sequence[_Found]) -> list[str]:
    places = [each.label.place for each in unmatched if is_undecodable(each.label.name)]
    return [f"{place}: {NOT_UTF8}" for place in places[:1]]


def _directory_cause(unmatched: Sequence[_Found]) -> list[str]:
    misplaced = [each for each in unmatched if each.namesake]
    return [
        f"{each.label.name} does not fit {os.path.abspath(each.namesake)}, which is in another directory"
        for each in misplaced[:1]
    ]


def _weight(label: Label) -> tuple[bool, bool]:
    """A verdict counts before "unsure", and a label that names its pulsar before one that does not."""
    return label.value != UNLABELLED, bool(label.pulsar)
