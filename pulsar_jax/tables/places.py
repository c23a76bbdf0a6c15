"""The directories that candidates lie in. There are far fewer of them than candidates."""

import collections
import functools
import itertools
import os
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from pulsar_jax.tables.targets import Directories, split_directories

# The whole absolute path, the name as it was given, or that many of the path's last directories.
Extent = Literal["whole", "as given"] | int


class Places:
    def __init__(self, names: Sequence[str], groups: Iterable[Sequence[int]]) -> None:
        """Only the rows in `groups` can be asked about."""
        self.names = names
        self._here = os.getcwd()
        self._numbers: dict[str, int] = collections.defaultdict(itertools.count().__next__)
        self._number_of_row = np.zeros(len(names), np.int32)
        for rows in groups:
            grouped = map(names.__getitem__, rows)
            self._number_of_row[rows] = [self._numbers[name[: name.rfind("/") + 1]] for name in grouped]
        self._codes = functools.cache(self._encode)

    def codes(
        self, rows: np.ndarray, extent: Extent, indirect: bool
    ) -> tuple[dict[Directories, int], np.ndarray]:
        """A code for each spelling of directories to that extent, and each row's code."""
        code_of, codes = self._codes(extent, indirect)
        return code_of, codes[self._number_of_row[rows]]

    def _encode(self, extent: Extent, indirect: bool) -> tuple[dict[Directories, int], np.ndarray]:
        code_of: dict[Directories, int] = {}
        spellings = (self._spelling(directory, extent, indirect) for directory in self._numbers)
        return code_of, np.array([code_of.setdefault(each, len(code_of)) for each in spellings], np.int32)

    def _spelling(self, directory: str, extent: Extent, indirect: bool) -> Directories:
        if extent == "as given":
            return split_directories(os.path.normpath(directory), indirect)
        whole = split_directories(os.path.normpath(os.path.join(self._here, directory)), indirect)
        return whole if extent == "whole" else last(whole, extent)


def last(directories: Directories, count: int) -> Directories:
    return directories[-count:] if count else ()
