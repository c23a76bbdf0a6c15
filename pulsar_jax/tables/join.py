"""Joins labels to candidates by name, never by order."""

import collections
import filecmp
import functools
import logging
import os
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.inputs import sgan_arrays
from pulsar_jax.inputs.paths import stem
from pulsar_jax.tables.labels import UNLABELLED, Label

log = logging.getLogger(__name__)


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
    matches, unmatched = all_matches(labels, names, identities)
    conflicts = [_conflict(names[row], given) for row, given in matches.items() if _disagree(given)]
    if conflicts:
        raise InputError("\n".join(conflicts))
    if unmatched:
        message = f"{len(unmatched)} of {len(labels)} labels match no candidate, such as "
        message += ", ".join(f"{label.name} ({label.place})" for label in unmatched[:3])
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
    index = _NameIndex(names)
    matches: dict[int, list[Label]] = {}
    unmatched, unchecked = [], []
    for label in labels:
        rows = index.find(label)
        if not rows:
            unmatched.append(label)
        if len(rows) > 1 and (identities is None or len(set(identities[rows])) > 1):
            raise InputError(
                f"{label.place}: {label.name} is ambiguous: it could be {names[rows[0]]} or "
                f"{names[rows[1]]}; give more of its path"
            )
        for row in rows:
            if os.path.dirname(label.name) and not (
                os.path.dirname(os.path.normpath(names[row])) or os.path.exists(names[row])
            ):
                unchecked.append(label)
            matches.setdefault(row, []).append(label)
    if unchecked:
        log.warning(
            "%d labels, such as %s, were joined by base name alone: the files could not be found",
            len(unchecked),
            unchecked[0].name,
        )
    return matches, unmatched


def _disagree(labels: Sequence[Label]) -> bool:
    return {0, 1} <= {label.value for label in labels}


def _conflict(name: str, labels: Sequence[Label]) -> str:
    return f"{name} has contradictory labels: " + " and ".join(label.place for label in labels)


def _weight(label: Label) -> tuple[bool, bool]:
    """A verdict counts before "unsure", and a label that names its pulsar before one that does not."""
    return label.value != UNLABELLED, bool(label.pulsar)


class _NameIndex:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._absolute = [os.path.abspath(name) for name in names]
        self._table = functools.cache(self._build_table)

    def find(self, label: Label) -> list[int]:
        """By the path from the label file, else by the end of the path."""
        name = sgan_arrays.input_name(label.name)
        by_stem = name.lower().endswith(".png")
        if by_stem:  # prepfold's plot is x.pfd.png, and other programs' is x.png
            name = name[: -len(".png")]
            by_stem = not name.endswith(".pfd")
        for spelling in dict.fromkeys((name, name.replace("\\", "/"))):
            path = os.path.normpath(os.path.join(label.directory, spelling))
            rows = self._get("whole", by_stem, path)
            if rows:
                return rows
        parts = [part for part in os.path.normpath(spelling).split("/") if part not in ("", "..")]
        rows = self._get(len(parts), by_stem, "/".join(parts))
        # The label may spell out more of the path than the candidate's name does.
        for start in range(1, len(parts)):
            rows = rows or self._get("as given", by_stem, "/".join(parts[start:]))
        if name != label.name and not rows:  # plots are often kept in a folder of their own
            rows = self._get(1, by_stem, os.path.basename(spelling))
        return [row for row in rows if not _known_to_differ(path, self._names[row])]

    def _get(self, key: int | str, by_stem: bool, name: str) -> list[int]:
        return self._table(key, by_stem).get(_composed(name), [])

    def _build_table(self, key: int | str, by_stem: bool) -> dict[str, list[int]]:
        """Rows by their whole path, their name as given, or the last `key` parts of their path."""
        table = collections.defaultdict(list)
        for row, path in enumerate(
            map(os.path.normpath, self._names) if key == "as given" else self._absolute
        ):
            path = _composed(stem(path) if by_stem else path)
            table["/".join(path.split("/")[-key:]) if isinstance(key, int) else path].append(row)
        return dict(table)


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def _known_to_differ(labelled: str, candidate: str) -> bool:
    """A label for one beam's file must not pass to another beam's file of the same name."""
    paths = [sgan_arrays.files_behind(path)[0] for path in (labelled, candidate)]
    comparable = all(map(os.path.isfile, paths)) and paths[0].endswith(".npy") == paths[1].endswith(".npy")
    return comparable and not filecmp.cmp(paths[0], paths[1], shallow=False)
