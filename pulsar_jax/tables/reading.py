"""Reads scores back, as `score` wrote them or a spreadsheet saved them."""

import dataclasses
import math
import os
from collections.abc import Sequence

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.tables.delimited import place
from pulsar_jax.tables.origins import repeated_rows, starting_directory
from pulsar_jax.tables.parsing import ParsedRows, parse_blocks
from pulsar_jax.tables.scores import COLUMNS, Scores, empty_column, end_to_end, is_constant


@dataclasses.dataclass(frozen=True)
class Listing:
    """Every row of some files, end to end, with paths from the working directory."""

    scores: Scores
    files: Sequence[str]
    ends: np.ndarray  # of each file's rows
    lines: np.ndarray

    def place(self, row: int) -> str:
        file = self.files[int(np.searchsorted(self.ends, row, "right"))]
        return place(file, self.lines[row])


def read_scores(files: Sequence[str]) -> Scores:
    """One row for each candidate in any of the files, with paths from the working directory."""
    listing = read_listing(files)
    scores = listing.scores
    if not len(scores):
        raise InputError(f"{', '.join(files)}: there are no scores")
    for row, path in enumerate(scores.path):
        scores.path[row] = os.path.normpath(path)
    repeats, firsts = repeated_rows(scores.path)
    if not len(repeats):
        return scores
    rows = np.arange(len(scores))
    for row, first in zip(repeats.tolist(), firsts.tolist(), strict=True):
        score, earlier_score = scores.score[row], scores.score[rows[first]]
        if math.isnan(earlier_score):  # a retry replaces an error row
            rows[first] = row
        elif score != earlier_score and not math.isnan(score):
            raise InputError(
                f"{listing.place(row)}: {scores.path[row]} is listed twice with different scores; "
                "pulsar-jax merge keeps the later"
            )
    return scores.take(np.delete(rows, repeats))


def read_listing(files: Sequence[str]) -> Listing:
    """Paths keep their spelling, and a candidate may be listed more than once."""
    read = [_read_file(name) for name in files]
    ends = np.cumsum([len(block.lines) for block in read])
    joined = _joined(read)
    return Listing(Scores.of(**joined.columns), files, ends, joined.lines)


def _read_file(name: str) -> ParsedRows:
    table = _joined(list(parse_blocks(name)))
    score = table.columns["score"]
    for row in np.flatnonzero((score < 0) | (score > 1)):
        raise InputError(f"{place(name, table.lines[row])}: the score {score[row]:g} is not from 0 to 1")
    records = table.columns.pop("relative_to")
    # A file that was joined from several may hold several records.
    for record in dict.fromkeys(records[:1] if is_constant(records) else records):
        _start_paths_here(table, np.flatnonzero(records == record), record, name)
    return table


def _start_paths_here(table: ParsedRows, rows: np.ndarray, relative_to: str, file: str) -> None:
    paths = table.columns["path"]
    scores = table.columns["score"][rows]
    prefix = starting_directory(
        file, relative_to, paths[rows], scores, lambda row: place(file, table.lines[rows[row]])
    )
    if prefix:
        for row in rows:
            paths[row] = os.path.normpath(os.path.join(prefix, paths[row]))


def _joined(blocks: Sequence[ParsedRows]) -> ParsedRows:
    """Empties the blocks as it goes, so that no more than one column is held twice."""
    columns = {}
    for name in COLUMNS:
        parts = [block.columns.pop(name, empty_column(name, len(block.lines))) for block in blocks]
        columns[name] = end_to_end(parts or [empty_column(name, 0)])
    columns["path"] = np.require(columns["path"], requirements="W")
    return ParsedRows(columns, np.concatenate([np.zeros(0, np.int32), *(block.lines for block in blocks)]))
