"""Decides which of the candidates that share a base name a label means.

Every beam may have a cand_1.pfd, and a label on the wrong one can hide a pulsar. So the directories
that a label gives must agree with the candidate's.
"""

import collections
import filecmp
import functools
import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence

from pulsar_jax.inputs import sgan_arrays
from pulsar_jax.inputs.paths import stem
from pulsar_jax.tables.targets import Directories, Target, split_directories

_MOST_OPENED = 32  # for one label: a cluster's file system cannot be asked about every beam


class Places:
    """The directories of candidates and of labels. Those of candidates are worked out once each."""

    def __init__(self, targets: Iterable[Target]) -> None:
        here = os.getcwd()
        self.as_given = functools.cache(split_directories)
        self.absolute = functools.cache(
            lambda directory, indirect: split_directories(
                os.path.normpath(os.path.join(here, directory)), indirect
            )
        )
        written = {target.written for target in targets}
        self.labelled = {each[: depth + 1] for each in written for depth in range(len(each))}


class Namesakes:
    """The rows whose base name is a label's."""

    def __init__(self, rows: Sequence[int], names: Sequence[str], places: Places, indirect: bool) -> None:
        self._rows = rows
        self._names = names
        self._places = places
        self._indirect = indirect
        self._tables: dict[int | str, dict[Directories, list[int]]] = {}

    def named_by(self, target: Target) -> list[int]:
        """By the path from the label file, else by the end of the path, else by what is on disk."""
        whole = self._table("whole", self._absolute)
        exact = whole.get(self._directories(target.path))
        if exact:
            return self._nearest(target, exact)
        rows = whole.get(self._directories(_behind_links(target.path))) or self._ending_as(target)
        rows = [row for row in rows if self._may_be(target, row)]
        return rows or [row for row in self._worth_opening(target) if self._is_linked_or_copied(target, row)]

    def guessed_for(self, target: Target) -> list[int]:
        """For a label that gives more directories than the candidate's name, if they cannot be checked."""
        rows = self._spelled_out_by(target)
        return [row for row in rows if self._may_be(target, row) and self._may_have_moved(target, row)]

    def _nearest(self, target: Target, rows: list[int]) -> list[int]:
        """Of files that differ only by the likes of archives/ and folds/, the one beside the plot."""
        directory = os.path.dirname(target.path)
        beside = [row for row in rows if os.path.abspath(self._directory(row)) == directory]
        return beside or [row for row in rows if self._may_be(target, row)]

    def _ending_as(self, target: Target) -> list[int]:
        depth = len(target.written)
        table = self._table(depth, lambda row: _last(self._absolute(row), depth))
        if target.written in table or not target.indirect:
            return table.get(target.written, [])
        # survey/plots/ may hold the plots of survey/beam01/.
        return [row for row in self._rows if set(target.written).issubset(self._absolute(row))]

    def _spelled_out_by(self, target: Target) -> list[int]:
        """The rows with the longest name that the label's ends with."""
        table = self._table("as given", self._as_given)
        endings = (target.written[start:] for start in range(1, len(target.written) + 1))
        return next((table[ending] for ending in endings if ending in table), [])

    def _worth_opening(self, target: Target) -> Collection[int]:
        return self._rows if len(self._rows) <= _MOST_OPENED else self._spelled_out_by(target)

    def _is_linked_or_copied(self, target: Target, row: int) -> bool:
        same = _same_content(target, self._names[row])
        if same is not None:
            return same
        behind_links = self._directories(_behind_links(os.path.abspath(self._names[row])))
        ends_alike = _last(behind_links, len(target.written)) == target.written
        return ends_alike and not _are_neighbours(self._directories(target.path), behind_links)

    def _may_be(self, target: Target, row: int) -> bool:
        same = _same_content(target, self._names[row])
        if same is not None:
            return same
        return not _are_neighbours(self._directories(target.path), self._absolute(row))

    def _may_have_moved(self, target: Target, row: int) -> bool:
        if not os.path.exists(sgan_arrays.files_behind(self._names[row])[0]):
            return True  # so its own directories are unknown
        labelled, actual = _without_shared_end(target.written, self._absolute(row))
        shares_a_directory = labelled != target.written
        labelled_apart = bool(labelled and actual) and (*labelled[:-1], actual[-1]) in self._places.labelled
        is_gone = target.absolute and not os.path.isdir(os.path.dirname(target.path))
        return is_gone and shares_a_directory and not labelled_apart

    def _table(self, name: int | str, key: Callable[[int], Directories]) -> dict[Directories, list[int]]:
        if name not in self._tables:
            self._tables[name] = collections.defaultdict(list)
            for row in self._rows:
                self._tables[name][key(row)].append(row)
        return self._tables[name]

    def _directory(self, row: int) -> str:
        name = self._names[row]
        return name[: name.rfind("/") + 1]

    def _absolute(self, row: int) -> Directories:
        return self._places.absolute(self._directory(row), self._indirect)

    def _as_given(self, row: int) -> Directories:
        return self._places.as_given(self._directory(row), self._indirect)

    def _directories(self, path: str) -> Directories:
        return split_directories(os.path.dirname(path), self._indirect)


def _behind_links(path: str) -> str:
    return os.path.realpath(path) if os.path.exists(path) else path


def _last(directories: Directories, count: int) -> Directories:
    return directories[-count:] if count else ()


def _without_shared_end(one: Directories, other: Directories) -> tuple[Directories, Directories]:
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return one, other


def _are_neighbours(one: Directories, other: Directories) -> bool:
    """Whether the last directories that differ do so only by a number, as two beams or nights do."""
    one, other = _without_shared_end(one, other)
    return bool(one and other) and re.split(r"\d+", one[-1]) == re.split(r"\d+", other[-1])


def _same_content(target: Target, candidate: str) -> bool | None:
    """None unless both files are there to compare."""
    extension = candidate.removeprefix(stem(candidate)) if target.by_stem else ""
    one, other = (sgan_arrays.files_behind(path)[0] for path in (target.path + extension, candidate))
    if not (os.path.isfile(one) and os.path.isfile(other)) or one.endswith(".npy") != other.endswith(".npy"):
        return None
    try:
        return filecmp.cmp(one, other, shallow=False)
    except PermissionError:
        return None
