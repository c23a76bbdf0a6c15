"""The text of a scores file as columns, a block of rows at a time."""

import dataclasses
import math
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.tables.cells import from_text, harmonic_from_text, plain_numbers
from pulsar_jax.tables.delimited import Headings, normalise_heading, parse_number, place, read_columns
from pulsar_jax.tables.labels import NAME_HEADINGS
from pulsar_jax.tables.layouts import COMPACT_MODELS, TRAPUM_MODELS, first_lines, starts_full_table
from pulsar_jax.tables.scores import COLUMNS, NUMBER_SPELLINGS, constant_column

_HEADINGS: dict[str, tuple[str, ...]] = {name: (name,) for name in COLUMNS if name != "status"} | {
    "path": (*NAME_HEADINGS, "arfile"),
    "score": ("score", "sgan_score", *map(normalise_heading, (*COMPACT_MODELS, *TRAPUM_MODELS))),
}
_WORTH_ARROW_BYTES = 2**22  # below this, importing it takes longer than it saves
_ARROW_BLOCK_BYTES = 2**22


@dataclasses.dataclass(frozen=True)
class ParsedRows:
    columns: dict[str, np.ndarray]
    lines: np.ndarray


def parse_blocks(file: str) -> Iterator[ParsedRows]:
    is_large = os.path.isfile(file) and os.path.getsize(file) > _WORTH_ARROW_BYTES
    blocks = _parse_as_written(file) if is_large else None
    return _parse_as_saved(file) if blocks is None else iter(blocks)


def _parse_as_saved(file: str) -> Iterator[ParsedRows]:
    """In any layout, and however a spreadsheet has spelled it."""
    for block in read_columns(file, _headings, lambda cell: parse_number(cell) is not None):
        columns = {}
        for name, cells in block.cells.items():
            if name in NUMBER_SPELLINGS:
                columns[name] = _numbers(cells, name, file, block.lines)
            elif name == "path":
                columns[name] = _paths(cells)
            else:
                numbered: dict[str, int] = {}
                which = [numbered.setdefault(cell, len(numbered)) for cell in cells]
                columns[name] = _texts(name, list(numbered), np.array(which))
        yield ParsedRows(columns, np.array(block.lines, np.int32))


def _parse_as_written(file: str) -> list[ParsedRows] | None:
    """Many times quicker, for a file that is still as `score` wrote it. None for any other."""
    import pyarrow
    from pyarrow import csv

    top = first_lines(file)
    if not starts_full_table(top):
        return None
    names = [name for name in top[0].rstrip().split(",") if name in _HEADINGS]
    types = {name: pyarrow.float64() if name in NUMBER_SPELLINGS else pyarrow.string() for name in names}
    blocks = []
    line = 2
    try:
        for batch in csv.open_csv(
            pyarrow.OSFile(os.fsencode(file)),
            csv.ReadOptions(block_size=_ARROW_BLOCK_BYTES, use_threads=False),
            csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, include_columns=names, null_values=[""]),
        ):
            if _needs_mending(batch):
                return None
            columns = {name: _from_arrow(name, batch[name]) for name in names}
            blocks.append(ParsedRows(columns, np.arange(line, line + len(batch), dtype=np.int32)))
            line += len(batch)
    except pyarrow.ArrowInvalid:
        return None
    return blocks


def _needs_mending(batch: Any) -> bool:
    """Whether it has a blank row, a comment, or a quote that may have swallowed the rows after it."""
    from pyarrow import compute, string

    found = [compute.match_substring(column, "\n") for column in batch.columns if column.type == string()]
    found.append(compute.match_substring_regex(batch["path"], r"^\s*(#|$)"))
    return any(compute.any(each).as_py() for each in found)


def _from_arrow(name: str, column: Any) -> np.ndarray:
    if name == "path":
        return _paths(column.to_numpy(zero_copy_only=False).tolist())
    if name not in NUMBER_SPELLINGS:
        encoded = column.dictionary_encode()
        return _texts(name, encoded.dictionary.to_pylist(), encoded.indices.to_numpy())
    if column.null_count == len(column):
        return constant_column(math.nan, len(column))
    return np.array(column.to_numpy(zero_copy_only=False))


def _headings(top: list[str]) -> Headings:
    """Release 0.1.0's compact layout names its score column after the model."""
    compact = re.fullmatch(r"filename,([^,]+)", top[0].strip()) if top else None
    if compact and compact[1] != "label":
        return _HEADINGS | {"score": (normalise_heading(compact[1]),)}
    return _HEADINGS


def _paths(cells: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(str.strip, cells), object, len(cells))


def _texts(column: str, distinct: Sequence[str], which: np.ndarray) -> np.ndarray:
    """Equal cells share one string."""
    unspell = harmonic_from_text if column == "known_harmonic" else from_text
    texts = [sys.intern(unspell(cell.strip())) for cell in distinct]
    return constant_column(texts[0], len(which)) if len(texts) == 1 else np.array(texts, object)[which]


def _numbers(cells: Sequence[str], column: str, file: str, lines: Sequence[int]) -> np.ndarray:
    try:
        return plain_numbers(cells)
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
