"""Values as the cells of a CSV file, spelled so that a spreadsheet runs none and takes none for a date."""

import re
from collections.abc import Iterable

import numpy as np

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ")
_NEEDS_QUOTES = re.compile('[,;\t"\r\n]')  # many spreadsheets split on semicolons and tabs too
_RATIO = re.compile(r"(\d+)/(\d+)")
_RATIO_OF_PERIOD = re.compile(r"(\d*)P/(\d+)")


def number_cells(values: np.ndarray, spelling: str) -> list[str]:
    """NaN becomes an empty cell."""
    known = ~np.isnan(values)
    numbers = tuple(values[known].tolist())
    # One call for all of them takes half the time of a call for each.
    spelled = (f"%{spelling} " * len(numbers) % numbers).split()
    if len(spelled) == len(values):
        return spelled
    cells = np.full(len(values), "", object)
    cells[known] = spelled
    return cells.tolist()


def plain_numbers(cells: Iterable[str]) -> np.ndarray:
    """Undoes `number_cells`. Raises ValueError for any other spelling."""
    return np.array([cell or "nan" for cell in cells], float)


def rounded(values: np.ndarray, spelling: str) -> np.ndarray:
    """What a file would hold of them."""
    return values if np.isnan(values).all() else plain_numbers(number_cells(values, spelling))


def path_as_text(path: str) -> str:
    """The same file, spelled so that a spreadsheet will not take it for a formula."""
    return f"./{path}" if path.startswith(_FORMULA_STARTS) else path


def path_cells(paths: list[str]) -> list[str]:
    cells = list(map(path_as_text, paths))
    return list(map(quoted, cells)) if _NEEDS_QUOTES.search("".join(cells)) else cells


def as_text(text: str) -> str:
    return f"'{text}" if text.startswith(_FORMULA_STARTS) else text


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA_STARTS) else cell


def harmonic_as_text(harmonic: str) -> str:
    """A spreadsheet takes 1/2 and 2/3 for dates, and leaves P/2 and 2P/3 alone."""
    ratio = _RATIO.fullmatch(harmonic)
    if not ratio:
        return as_text(harmonic)
    numerator = "" if ratio[1] == "1" else ratio[1]
    return f"{numerator}P/{ratio[2]}"


def harmonic_from_text(cell: str) -> str:
    ratio = _RATIO_OF_PERIOD.fullmatch(cell)
    return f"{ratio[1] or 1}/{ratio[2]}" if ratio else from_text(cell)


def quoted(cell: str) -> str:
    return '"{}"'.format(cell.replace('"', '""')) if _NEEDS_QUOTES.search(cell) else cell


def csv_line(cells: Iterable[str]) -> str:
    return ",".join(map(quoted, cells)) + "\n"
