"""Reads scores back, as `score` wrote them or a spreadsheet saved them."""

import dataclasses
import math
import os
import re
from collections.abc import Sequence

import numpy as np

from pulsar_jax.data.labels import NAME_HEADINGS
from pulsar_jax.data.tables import Record, normalise_heading, parse_number, read_table
from pulsar_jax.errors import InputError
from pulsar_jax.output import TEXT

_OPTIONAL = ("logit", "period_ms", "dm", "snr", "duty_cycle")
_COLUMNS: dict[str, tuple[str, ...]] = {
    "path": NAME_HEADINGS,
    "score": ("score", "sgan_score"),
    **{name: (name,) for name in _OPTIONAL},
}


@dataclasses.dataclass(frozen=True)
class Scores:
    """NaN marks an empty cell, such as the score of an error row."""

    paths: list[str]
    score: np.ndarray
    logit: np.ndarray
    period_ms: np.ndarray
    dm: np.ndarray
    snr: np.ndarray
    duty_cycle: np.ndarray


def read_scores(files: Sequence[str]) -> Scores:
    rows: dict[str, tuple[float, ...]] = {}
    for file in files:
        for record in read_table(file, _columns(file), lambda cell: parse_number(cell) is not None):
            numbers = tuple(_number(record, name) for name in ("score", *_OPTIONAL))
            if numbers[0] < 0 or numbers[0] > 1:
                raise InputError(f"{record.place}: the score {numbers[0]:g} is not from 0 to 1")
            path = _locate(record, os.path.dirname(file))
            earlier = rows.setdefault(path, numbers)[0]
            if math.isnan(earlier):  # a retry replaces an error row
                rows[path] = numbers
            elif numbers[0] != earlier and not math.isnan(numbers[0]):
                raise InputError(f"{record.place}: {path} is listed twice with different scores")
    if not rows:
        raise InputError(f"{', '.join(files)}: there are no scores")
    return Scores(list(rows), *np.array(list(rows.values())).T)


def _columns(file: str) -> dict[str, tuple[str, ...]]:
    """The compact layout names its score column after the model."""
    with open(file, **TEXT) as lines:
        compact = re.fullmatch(r"filename,([^,]+)", lines.readline(1024).strip())
    return (
        _COLUMNS | {"score": (normalise_heading(compact[1]),)}
        if compact and compact[1] != "label"
        else _COLUMNS
    )


def _locate(record: Record, directory: str) -> str:
    """A relative path starts where `score` ran, which is usually here or where it left its file."""
    path = os.path.normpath(record.cells["path"])
    beside = os.path.normpath(os.path.join(directory, path))
    if beside == path or not os.path.exists(beside):
        return path
    if os.path.exists(path) and not os.path.samefile(path, beside):
        raise InputError(f"{record.place}: this could be {path} or {beside}; run from the scores' directory")
    return beside


def _number(record: Record, column: str) -> float:
    cell = record.cells.get(column, "")
    if cell.lower() in ("", "na", "n/a", "#n/a", "nan", "null"):
        return math.nan
    if (number := parse_number(cell)) is None:
        raise InputError(f"{record.place}: the {column} {cell!r} is not a number")
    return number
