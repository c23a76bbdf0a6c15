"""The text of a scores file: the product's own, and those of the tools that it replaces."""

import dataclasses
import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pulsar_jax.data.loading import Row

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")
_NEEDS_QUOTES = re.compile('[,;\t"\r\n]')  # many spreadsheets split on semicolons and tabs too
_FULL_HEADER = (
    "path,score,status,error,period_ms,dm,snr,logit,duty_cycle,"
    "ra_deg,dec_deg,group,known_pulsar,known_harmonic,known_basis,missing_views\n"
)


class Marks(NamedTuple):
    """What a row has in common with other rows, and with the catalogue."""

    group: int = 0
    known_pulsar: str = ""
    known_harmonic: str = ""
    known_basis: str = ""


@dataclasses.dataclass(frozen=True)
class Layout:
    """`header` takes the model's name. `line` gives None for a row that the layout has no place for."""

    default_file: str
    header: Callable[[str], str]
    line: Callable[[Row, Marks], str | None]
    base_names: bool = False
    has_marks: bool = False


def probability(logit: ArrayLike) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -np.asarray(logit, np.float64)))


def _full_line(row: Row, marks: Marks) -> str:
    period_ms = None if row.period_s is None else 1e3 * row.period_s
    score = "" if row.logit is None else f"{probability(row.logit):.9f}"
    numbers = (
        (period_ms, ".10g"),
        (row.dm, ".6g"),
        (row.snr, ".2f"),
        (row.logit, ".6f"),
        (row.duty_cycle, ".4g"),
        (row.ra_deg, ".5f"),
        (row.dec_deg, ".5f"),
        (marks.group or None, "d"),
    )
    cells = ("" if value is None else format(value, spec) for value, spec in numbers)
    name = f"'{marks.known_pulsar}" if marks.known_pulsar.startswith(_FORMULA_STARTS) else marks.known_pulsar
    known = name, marks.known_harmonic, marks.known_basis
    status = "error" if row.error else "ok"
    return csv_line([path_as_text(row.path), score, status, row.error, *cells, *known, row.missing_views])


def _pics_line(row: Row, _: Marks) -> str | None:
    if row.logit is None or "\n" in row.path or "\r" in row.path:
        return None
    return f"{path_as_text(row.path)} {probability(row.logit):.9f}\n"


def _base_name_line(row: Row, _: Marks) -> str | None:
    if row.logit is None:
        return None
    return csv_line([path_as_text(os.path.basename(row.path)), f"{probability(row.logit):.9f}"])


def path_as_text(path: str) -> str:
    """The same file, spelled so that a spreadsheet will not take it for a formula."""
    return f"./{path}" if path.startswith(_FORMULA_STARTS) else path


def csv_line(cells: Iterable[str]) -> str:
    quoted = (
        '"{}"'.format(cell.replace('"', '""')) if _NEEDS_QUOTES.search(cell) else cell for cell in cells
    )
    return ",".join(quoted) + "\n"


LAYOUTS = {
    "csv": Layout("scores.csv", lambda _: _FULL_HEADER, _full_line, has_marks=True),
    "pics": Layout("clfresult.txt", lambda _: "", _pics_line),
    "sgan": Layout("sgan_ai_score.csv", lambda _: "Filename,SGAN_score\n", _base_name_line, base_names=True),
    "compact": Layout(
        "pics_scores.csv",
        lambda name: csv_line(["filename", path_as_text(name)]),
        _base_name_line,
        base_names=True,
    ),
}
