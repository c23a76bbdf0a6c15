"""Reads scores back, as `score` wrote them or a spreadsheet saved them."""

import collections
import dataclasses
import math
import os
import re
from collections.abc import Sequence

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.runtime.files import TEXT
from pulsar_jax.tables.delimited import normalise_heading, parse_number, place, read_columns
from pulsar_jax.tables.labels import NAME_HEADINGS
from pulsar_jax.tables.scores import COLUMNS, NUMBER_SPELLINGS, Scores

_HEADINGS: dict[str, tuple[str, ...]] = {name: (name,) for name in COLUMNS if name != "status"} | {
    "path": NAME_HEADINGS,
    "score": ("score", "sgan_score"),
}
_PATHS_PROBED = 100


@dataclasses.dataclass(frozen=True)
class _File:
    name: str
    scores: Scores
    lines: np.ndarray

    def place(self, row: int | np.integer) -> str:
        return place(self.name, self.lines[row])


def read_scores(files: Sequence[str]) -> Scores:
    """One row for each candidate in any of the files, with paths from the working directory."""
    read = [file for file in map(_read_file, files) if file]
    if not read:
        raise InputError(f"{', '.join(files)}: there are no scores")
    scores = Scores.concatenate([file.scores for file in read])
    if len(set(scores.path)) == len(scores):
        return scores
    return scores.take(_one_row_each(scores, read))


def _read_file(name: str) -> _File | None:
    """None if it has no rows."""
    lines, parts = [], collections.defaultdict(list)
    for block in read_columns(name, _columns(name), lambda cell: parse_number(cell) is not None):
        lines.append(np.array(block.lines))
        for column, cells in block.cells.items():
            if column in NUMBER_SPELLINGS:
                parts[column].append(_numbers(cells, column, name, block.lines))
            else:
                parts[column].append(_texts(cells))
    if not lines:
        return None
    scores = Scores.of(**{column: np.concatenate(parts.pop(column)) for column in list(parts)})
    file = _File(name, scores, np.concatenate(lines))
    for row in np.flatnonzero((scores.score < 0) | (scores.score > 1)):
        raise InputError(f"{file.place(row)}: the score {scores.score[row]:g} is not from 0 to 1")
    prefix = _starting_directory(file)
    scores.path[:] = [
        os.path.normpath(path if path.startswith("/") else prefix + path) for path in scores.path
    ]
    return file


def _columns(file: str) -> dict[str, tuple[str, ...]]:
    """The compact layout names its score column after the model."""
    with open(file, **TEXT) as lines:
        compact = re.fullmatch(r"filename,([^,]+)", lines.readline(1024).strip())
    if compact and compact[1] != "label":
        return _HEADINGS | {"score": (normalise_heading(compact[1]),)}
    return _HEADINGS


def _starting_directory(file: _File) -> str:
    """Relative paths start where `score` ran, which is usually here or where it left its file."""
    directory = os.path.dirname(file.name)
    size = len(file.scores)
    # A cluster's file system cannot be asked about a million files. The best are the likeliest to be kept.
    best = np.argpartition(-file.scores.score, min(_PATHS_PROBED, size - 1))[:_PATHS_PROBED]
    spread = np.arange(0, size, math.ceil(size / _PATHS_PROBED))
    found_here = found_beside = 0
    for row in np.union1d(best, spread):
        path = os.path.normpath(file.scores.path[row])
        beside = os.path.normpath(os.path.join(directory, path))
        is_here, is_beside = os.path.exists(path), os.path.exists(beside)
        if is_here and is_beside and not os.path.samefile(path, beside):
            raise InputError(
                f"{file.place(row)}: this could be {path} or {beside}; run from the scores' directory"
            )
        found_here += is_here and not is_beside
        found_beside += is_beside and not os.path.isabs(path)
    return os.path.join(directory, "") if found_beside > found_here else ""


def _one_row_each(scores: Scores, files: Sequence[_File]) -> np.ndarray:
    """`scores` holds the files' rows end to end."""
    origins = ((file, row) for file in files for row in range(len(file.scores)))
    rows: dict[str, int] = {}
    for row, (file, row_in_file) in enumerate(origins):
        path, score = scores.path[row], scores.score[row]
        earlier_score = scores.score[rows.setdefault(path, row)]
        if math.isnan(earlier_score):  # a retry replaces an error row
            rows[path] = row
        elif score != earlier_score and not math.isnan(score):
            raise InputError(f"{file.place(row_in_file)}: {path} is listed twice with different scores")
    return np.array(list(rows.values()))


def _texts(cells: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(str.strip, cells), object, len(cells))


def _numbers(cells: Sequence[str], column: str, file: str, lines: Sequence[int]) -> np.ndarray:
    try:
        return np.array([cell or "nan" for cell in cells], float)
    except ValueError:  # a spreadsheet's spellings, which are slower to read
        return np.array(
            [_number(cell.strip(), column, file, line) for cell, line in zip(cells, lines, strict=True)]
        )


def _number(cell: str, column: str, file: str, line: int) -> float:
    if cell.lower() in ("", "na", "n/a", "#n/a", "nan", "null"):
        return math.nan
    number = parse_number(cell)
    if number is None:
        raise InputError(f"{place(file, line)}: the {column} {cell!r} is not a number")
    return number
