"""Reads the ATNF pulsar catalogue's psrcat.db (Manchester et al. 2005, AJ 129, 1993).

A line is a parameter, its value, perhaps the uncertainty in its last digit, and a reference.
A line that starts with @ ends a pulsar.
"""

import dataclasses
import io
import math
import os
import re
from collections.abc import Iterator

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.formats.position import parse_sexagesimal
from pulsar_jax.matching.sky import ecliptic_to_equatorial

MAX_BYTES = 2**25
MAX_PULSARS = 50_000
_SIGMAS = 3
_DAY_S = 86_400
_UNSOLVED_ORBIT_DOPPLER = 5e-4
_NUMBER = re.compile(r"[+-]?(?=\.?\d)\d*(?:\.(\d*))?(?:E([+-]?\d{1,3}))?")
_LIMITS = {
    "RAJ": (0, 24),
    "DECJ": (-90, 90),
    "ELONG": (-360, 360),
    "ELAT": (-90, 90),
    "P0": (1e-5, 1e6),
    "F0": (1e-6, 1e5),
    "P1": (-1e-3, 1e-3),
    "F1": (-1e-3, 1e-3),
    "PEPOCH": (15_000, 100_000),
    "DM": (0, 1e5),
    "PB": (1e-4, 1e9),
    "FB0": (1e-14, 0.1),
    "A1": (0, 1e9),
    "ECC": (0, 0.9999),
}
_PARAMETERS = {"PSRJ", "PSRB", "BINARY", *_LIMITS}


@dataclasses.dataclass(frozen=True, eq=False)
class Catalogue:
    """An entry for each pulsar that has a period, with NaN for unknown. Errors are the most to expect."""

    name: np.ndarray
    period_s: np.ndarray
    period_error: np.ndarray  # as a fraction
    slowing_per_day: np.ndarray  # as a fraction of the period; 0 if unknown
    epoch_mjd: np.ndarray
    orbital_doppler: np.ndarray  # the greatest v/c along the line of sight
    dm: np.ndarray
    dm_error: np.ndarray
    ra_deg: np.ndarray
    dec_deg: np.ndarray
    position_error_deg: np.ndarray
    b_name: np.ndarray  # "" for a pulsar that has none
    source: str  # the file's base name

    def __len__(self) -> int:
        return len(self.name)

    def take(self, rows: np.ndarray) -> "Catalogue":
        columns = {name: column[rows] for name, column in vars(self).items() if name != "source"}
        return Catalogue(**columns, source=self.source)


class _Record:
    """One pulsar's lines."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.lines: dict[str, tuple[int, list[str]]] = {}

    def __contains__(self, parameter: str) -> bool:
        return parameter in self.lines

    def refusal(self, parameter: str, cause: str) -> InputError:
        return InputError(f"{self._path}, line {self.lines[parameter][0]}: {parameter} {cause}")

    def measurement(self, parameter: str) -> tuple[float, float]:
        """The value and its error, which is at least one in the last digit."""
        if parameter not in self.lines:
            return math.nan, math.nan
        text, *rest = self.lines[parameter][1]
        parsed = parse_sexagesimal(text) if parameter in ("RAJ", "DECJ") else _parse_number(text)
        low, high = _LIMITS[parameter]
        if parsed is None or not low <= parsed[0] <= high:
            raise self.refusal(parameter, f"is {text[:40]!r}, not a value from {low:g} to {high:g}")
        value, last_digit = parsed
        uncertainty = float(rest[0]) if rest and rest[0].isdecimal() else 0
        return value, last_digit * max(1, _SIGMAS * uncertainty)

    def value(self, parameter: str, default: float = math.nan) -> float:
        return self.measurement(parameter)[0] if parameter in self.lines else default


def read_catalogue(path: str | os.PathLike[str]) -> Catalogue:
    """Raises InputError, naming the file and the line, for anything but a sound psrcat.db."""
    path, pulsars = os.fspath(path), []
    if not path:  # as from an unset shell variable
        raise InputError("--catalogue is empty: name a psrcat.db")
    for record in _records(path):
        name = _name(record)
        if "P0" in record or "F0" in record:
            dm, position = record.measurement("DM"), _position(record)
            b_name = record.lines["PSRB"][1][0] if "PSRB" in record else ""
            pulsars.append((name, b_name, *_spin(record), _orbital_doppler(record), *dm, *position))
        if len(pulsars) > MAX_PULSARS:
            raise InputError(f"{path}: over the limit of {MAX_PULSARS} pulsars")
    if not pulsars:
        raise InputError(f"{path}: not an ATNF psrcat.db: no pulsar has a PSRJ line and a P0 or F0 line")
    names, b_names, *numbers = zip(*pulsars, strict=True)
    columns = np.array(names, object), *np.array(numbers, float), np.array(b_names, object)
    return Catalogue(*columns, os.path.basename(path))


def _records(path: str) -> Iterator[_Record]:
    with open(path, "rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES} bytes for a catalogue")
    if b"\0" in content:
        raise InputError(f"{path}: not an ATNF psrcat.db, which is plain UTF-8 text")
    record = _Record(path)
    for number, line in enumerate(io.StringIO(content.decode("utf-8-sig", "replace"), None), 1):
        if not (words := line.split(None, 3)):
            continue
        if (parameter := words[0].upper()) in _PARAMETERS:
            # The catalogue itself repeats a few values, and then the last stands.
            repeated = parameter in record and parameter.startswith("PSR")
            record.lines[parameter] = number, words[1:3]
            if repeated:
                raise record.refusal(parameter, "is repeated: a line starting with @ must end each pulsar")
            if len(words) == 1:
                raise record.refusal(parameter, "has no value")
        elif parameter.startswith("@") and record.lines:
            yield record
            record = _Record(path)
    if record.lines:
        yield record


def _parse_number(text: str) -> tuple[float, float] | None:
    """The value, and the worth of one in its last digit."""
    text = text.upper().replace("D", "E")  # Fortran's exponent, from TEMPO
    if not (match := _NUMBER.fullmatch(text)):
        return None
    return float(text), float(f"1e{int(match[2] or 0) - len(match[1] or '')}")


def _name(record: _Record) -> str:
    parameter = "PSRJ" if "PSRJ" in record else "PSRB"
    if parameter not in record:
        raise record.refusal(next(iter(record.lines)), "belongs to a pulsar with no PSRJ line")
    name = record.lines[parameter][1][0]
    if len(name) > 64 or not name.isprintable():
        raise record.refusal(parameter, "is not a name of up to 64 printable characters")
    return name


def _spin(record: _Record) -> tuple[float, float, float, float]:
    value, error = record.measurement("P0" if "P0" in record else "F0")
    period_s = value if "P0" in record else 1 / value
    slowing = record.value("P1") / period_s if "P1" in record else -record.value("F1", 0) * period_s
    return period_s, error / value, slowing * _DAY_S, record.value("PEPOCH")


def _orbital_doppler(record: _Record) -> float:
    orbits_hz = 1 / (_DAY_S * record.value("PB")) if "PB" in record else record.value("FB0")
    eccentricity = record.value("ECC", 0)
    speed = 2 * math.pi * record.value("A1") * orbits_hz * math.sqrt((1 + eccentricity) / (1 - eccentricity))
    if math.isnan(speed):
        return _UNSOLVED_ORBIT_DOPPLER if any(each in record for each in ("BINARY", "PB", "A1")) else 0
    return speed


def _position(record: _Record) -> tuple[float, float, float]:
    if "RAJ" in record and "DECJ" in record:
        (hours, hours_error), (dec_deg, dec_error) = record.measurement("RAJ"), record.measurement("DECJ")
        return 15 * hours, dec_deg, math.hypot(15 * hours_error * math.cos(math.radians(dec_deg)), dec_error)
    if "ELONG" in record and "ELAT" in record:
        (longitude, longitude_error), (latitude, latitude_error) = map(record.measurement, ("ELONG", "ELAT"))
        return *ecliptic_to_equatorial(longitude, latitude), math.hypot(longitude_error, latitude_error)
    for half in filter(record.__contains__, ("RAJ", "DECJ", "ELONG", "ELAT")):
        raise record.refusal(half, "comes without the other coordinate")
    return math.nan, math.nan, math.nan
