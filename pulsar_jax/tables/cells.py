"""Values as the cells of a CSV file, spelled so that a spreadsheet runs none of them."""

import re
from collections.abc import Iterable

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")
_NEEDS_QUOTES = re.compile('[,;\t"\r\n]')  # many spreadsheets split on semicolons and tabs too


def number_cells(values: np.ndarray, spelling: str) -> list[str]:
    """NaN becomes an empty cell."""
    return [format(value, spelling) if value == value else "" for value in values.tolist()]


def path_as_text(path: str) -> str:
    """The same file, spelled so that a spreadsheet will not take it for a formula."""
    return f"./{path}" if path.startswith(_FORMULA_STARTS) else path


def as_text(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def quoted(cell: str) -> str:
    return '"{}"'.format(cell.replace('"', '""')) if _NEEDS_QUOTES.search(cell) else cell


def csv_line(cells: Iterable[str]) -> str:
    return ",".join(map(quoted, cells)) + "\n"
