"""Reads scores back, as `score` wrote them or a spreadsheet saved them."""

import collections
import dataclasses
import math
import os
import re
from collections.abc import Sequence

import numpy as np

from pulsar_jax.data.labels import NAME_HEADINGS
from pulsar_jax.data.tables import normalise_heading, parse_number, place, read_columns
from pulsar_jax.errors import InputError
from pulsar_jax.output import TEXT

_NUMBERS = ("score", "logit", "period_ms", "dm", "snr", "duty_cycle")
_TEXTS = ("error", "known_pulsar", "known_harmonic", "known_basis")
_COLUMNS: dict[str, tuple[str, ...]] = {
    "path": NAME_HEADINGS,
    "score": ("score", "sgan_score"),
    **{name: (name,) for name in _NUMBERS[1:] + _TEXTS},
}
_PATHS_PROBED = 100


@dataclasses.dataclass(frozen=True)
class Scores:
    """NaN or "" marks an empty cell, such as the score of an error row."""

    paths: list[str]
    score: np.ndarray
    logit: np.ndarray
    period_ms: np.ndarray
    dm: np.ndarray
    snr: np.ndarray
    duty_cycle: np.ndarray
    error: np.ndarray
    known_pulsar: np.ndarray
    known_harmonic: np.ndarray
    known_basis: np.ndarray


def read_scores(files: Sequence[str]) -> Scores:
    """One row for each candidate in any of the files."""
    tables = [table for table in map(_read_file, files) if table]
    if not tables:
        raise InputError(f"{', '.join(files)}: there are no scores")
    table = {name: np.concatenate([each.pop(name) for each in tables]) for name in list(tables[0])}
    rows = _one_row_each(table)
    return Scores(table["path"][rows].tolist(), **{name: table[name][rows] for name in _NUMBERS + _TEXTS})


def _read_file(file: str) -> dict[str, np.ndarray]:
    """Whole columns, and each row's file and line. Nothing if there are no rows."""
    parts = collections.defaultdict(list)
    for block in read_columns(file, _columns(file), lambda cell: parse_number(cell) is not None):
        parts["line"].append(np.array(block.lines))
        for name, cells in block.cells.items():
            parts[name].append(
                _numbers(cells, name, file, block.lines) if name in _NUMBERS else _texts(cells)
            )
    if not parts:
        return {}
    size = sum(map(len, parts["line"]))
    table = dict.fromkeys(_NUMBERS, np.full(size, np.nan)) | dict.fromkeys(_TEXTS, np.full(size, "", object))
    table |= {name: np.concatenate(parts.pop(name)) for name in list(parts)}
    table["file"] = np.array([file], object).repeat(size)
    for row in np.flatnonzero((table["score"] < 0) | (table["score"] > 1)):
        raise InputError(f"{_place(table, row)}: the score {table['score'][row]:g} is not from 0 to 1")
    paths = table["path"].tolist()
    if prefix := _starting_directory(table, file):
        paths = [path if path.startswith("/") else prefix + path for path in paths]
    return table | {"path": np.fromiter(map(os.path.normpath, paths), object, size)}


def _columns(file: str) -> dict[str, tuple[str, ...]]:
    """The compact layout names its score column after the model."""
    with open(file, **TEXT) as lines:
        compact = re.fullmatch(r"filename,([^,]+)", lines.readline(1024).strip())
    return (
        _COLUMNS | {"score": (normalise_heading(compact[1]),)}
        if compact and compact[1] != "label"
        else _COLUMNS
    )


def _starting_directory(table: dict[str, np.ndarray], file: str) -> str:
    """Relative paths start where `score` ran, which is usually here or where it left its file."""
    directory, size = os.path.dirname(file), len(table["path"])
    # A cluster's file system cannot be asked about a million files. The best are the likeliest to be kept.
    best = np.argpartition(-table["score"], min(_PATHS_PROBED, size - 1))[:_PATHS_PROBED]
    found_here = found_beside = 0
    for row in np.union1d(best, np.arange(0, size, math.ceil(size / _PATHS_PROBED))):
        path = os.path.normpath(table["path"][row])
        beside = os.path.normpath(os.path.join(directory, path))
        is_here, is_beside = os.path.exists(path), os.path.exists(beside)
        if is_here and is_beside and not os.path.samefile(path, beside):
            raise InputError(
                f"{_place(table, row)}: this could be {path} or {beside}; run from the scores' directory"
            )
        found_here += is_here and not is_beside
        found_beside += is_beside and not os.path.isabs(path)
    return os.path.join(directory, "") if found_beside > found_here else ""


def _one_row_each(table: dict[str, np.ndarray]) -> list[int] | slice:
    paths, score = table["path"], table["score"]
    if len(set(paths)) == len(paths):
        return slice(None)
    rows: dict[str, int] = {}
    for row, path in enumerate(paths):
        if (earlier := rows.setdefault(path, row)) == row:
            continue
        if math.isnan(score[earlier]):  # a retry replaces an error row
            rows[path] = row
        elif score[row] != score[earlier] and not math.isnan(score[row]):
            raise InputError(f"{_place(table, row)}: {path} is listed twice with different scores")
    return list(rows.values())


def _place(table: dict[str, np.ndarray], row: int | np.integer) -> str:
    return place(table["file"][row], table["line"][row])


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
    if (number := parse_number(cell)) is None:
        raise InputError(f"{place(file, line)}: the {column} {cell!r} is not a number")
    return number
