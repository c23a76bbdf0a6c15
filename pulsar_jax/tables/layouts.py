"""Writes a scores table: in the product's own layout, or in that of a tool that it replaces."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np

from pulsar_jax.tables.cells import as_text, csv_line, number_cells, path_as_text, quoted
from pulsar_jax.tables.scores import COLUMNS, NUMBER_SPELLINGS, Scores

_ROWS_AT_ONCE = 2**14


@dataclasses.dataclass(frozen=True)
class Layout:
    """`header` takes the model's name. `holds` says which rows have a place, and `lines` spells those."""

    default_file: str
    header: Callable[[str], str]
    holds: Callable[[Scores], np.ndarray]
    lines: Callable[[Scores], Iterator[str]]
    base_names: bool = False
    has_marks: bool = False


def write_scores(scores: Scores, file: IO[str], layout_name: str = "csv", model_name: str = "") -> np.ndarray:
    """Gives which rows were written."""
    layout = LAYOUTS[layout_name]
    held = layout.holds(scores)
    rows = np.flatnonzero(held)
    file.write(layout.header(model_name))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        file.write("".join(layout.lines(scores.take(rows[start : start + _ROWS_AT_ONCE]))))
    return held


def _cells(scores: Scores, column: str) -> list[str]:
    values = getattr(scores, column)
    if column in NUMBER_SPELLINGS:
        return number_cells(values, NUMBER_SPELLINGS[column])
    guard = path_as_text if column == "path" else as_text
    return [text and quoted(guard(text)) for text in values]


def _every_row(scores: Scores) -> np.ndarray:
    return np.ones(len(scores), bool)


def _scored(scores: Scores) -> np.ndarray:
    return scores.scored


def _scored_on_one_line(scores: Scores) -> np.ndarray:
    return scores.scored & np.array(["\n" not in path and "\r" not in path for path in scores.path], bool)


def _full_lines(scores: Scores) -> Iterator[str]:
    for cells in zip(*(_cells(scores, column) for column in COLUMNS), strict=True):
        yield ",".join(cells) + "\n"


def _pics_lines(scores: Scores) -> Iterator[str]:
    for path, score in zip(scores.path, _cells(scores, "score"), strict=True):
        yield f"{path_as_text(path)} {score}\n"


def _base_name_lines(scores: Scores) -> Iterator[str]:
    for path, score in zip(scores.path, _cells(scores, "score"), strict=True):
        yield csv_line([path_as_text(os.path.basename(path)), score])


LAYOUTS = {
    "csv": Layout("scores.csv", lambda _: csv_line(COLUMNS), _every_row, _full_lines, has_marks=True),
    "pics": Layout("clfresult.txt", lambda _: "", _scored_on_one_line, _pics_lines),
    "sgan": Layout(
        "sgan_ai_score.csv", lambda _: "Filename,SGAN_score\n", _scored, _base_name_lines, base_names=True
    ),
    "compact": Layout(
        "pics_scores.csv",
        lambda name: csv_line(["filename", path_as_text(name)]),
        _scored,
        _base_name_lines,
        base_names=True,
    ),
}
