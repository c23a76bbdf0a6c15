"""Reads scores back, as `score` wrote them or a spreadsheet saved them."""

import dataclasses
import math
import os
from collections.abc import Sequence

import numpy as np

from pulsar_jax.data.labels import NAME_HEADINGS
from pulsar_jax.data.tables import Record, parse_number, read_table
from pulsar_jax.errors import InputError

_OPTIONAL = ("logit", "period_ms", "dm", "snr", "duty_cycle")
_COLUMNS = {
    "path": NAME_HEADINGS,
    "score": ("score", "sgan_score", "pulsar_jax"),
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
        for record in read_table(file, _COLUMNS, lambda cell: parse_number(cell) is not None):
            numbers = tuple(_number(record, name) for name in ("score", *_OPTIONAL))
            if numbers[0] < 0 or numbers[0] > 1:
                raise InputError(f"{record.place}: the score {numbers[0]:g} is not from 0 to 1")
            path = os.path.normpath(record.cells["path"])
            if rows.setdefault(path, numbers)[:1] != numbers[:1]:
                raise InputError(f"{record.place}: {path} is listed twice with different scores")
    if not rows:
        raise InputError(f"{', '.join(files)}: there are no scores")
    return Scores(list(rows), *np.array(list(rows.values())).T)


def _number(record: Record, column: str) -> float:
    cell = record.cells.get(column, "")
    if cell.lower() in ("", "na", "n/a", "#n/a", "nan", "null"):
        return math.nan
    if (number := parse_number(cell)) is None:
        raise InputError(f"{record.place}: the {column} {cell!r} is not a number")
    return number
