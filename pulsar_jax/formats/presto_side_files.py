"""The two values that prepfold leaves only in text files beside a .pfd."""

import os
import re

_MAX_CHARACTERS = 2**22
_NUMBER = r"([+-]?\d{1,20}\.?\d{0,20})"
_DM_LINE = re.compile(rf"^(?:# Best DM| Dispersion measure \(cm-3 pc\)) *= *{_NUMBER}", re.MULTILINE)
# The first line of a polyco block: pulsar, date, UTC, middle MJD, DM, Doppler factor in units of 1e-4.
_POLYCO_LINE = re.compile(rf"^\S+ +\d+-\w{{3}}-\d+ +\S+ +{_NUMBER} +{_NUMBER} *{_NUMBER}", re.MULTILINE)


def dm_files(pfd_path: str, data_name: str) -> list[str]:
    """Where a time-series fold's DM may be, best first."""
    series = os.path.splitext(os.path.basename(data_name))[0]
    return [
        f"{pfd_path}.bestprof",
        f"{os.path.splitext(pfd_path)[0]}.inf",
        os.path.join(os.path.dirname(pfd_path), f"{series}.inf"),
    ]


def polyco_file(pfd_path: str) -> str:
    return f"{pfd_path}.polycos"


def time_series_dm(pfd_path: str, data_name: str) -> float | None:
    """The DM of a time-series fold whose header has none."""
    for path in dm_files(pfd_path, data_name):
        match = _DM_LINE.search(_text(path))
        if match:
            return float(match[1])
    return None


def polyco_doppler(pfd_path: str, mjd: float) -> float:
    """The observatory's v/c in a polyco fold, from the block nearest in time. Zero without polycos."""
    blocks = _POLYCO_LINE.findall(_text(polyco_file(pfd_path)))
    return 1e-4 * float(min(blocks, key=lambda block: abs(float(block[0]) - mjd))[2]) if blocks else 0.0


def _text(path: str) -> str:
    """Side files are optional, so one that cannot be read counts as absent."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, encoding="latin-1") as file:
        return file.read(_MAX_CHARACTERS)
