"""A pulsar's B name from its J name, so that a search finds it when no catalogue is at hand.

Each name is a truncated position, for the equinox of 1950 or of 2000.
"""

import itertools
import math
import re

_J_NAME = re.compile(r"J(\d\d)(\d\d)([+-])(\d\d)(\d\d)([A-Z]*)")
# The precession from 1950 to 2000, in right ascension and in declination.
_M_DEG, _N_DEG = 0.6405, 0.2784
# Across the J name's last digit and a little beyond, as B names came from rough early positions.
_OFFSETS_MINUTES = (-0.5, 0.5, 1.5)
_OFFSETS_ARCMINUTES = (-6, 0.5, 7)


def possible_b_names(j_name: str) -> list[str]:
    """Such as B0833-45 and its neighbours for J0835-4510. The pulsar need not have a B name at all."""
    match = _J_NAME.fullmatch(j_name)
    if not match:
        return []
    hours, minutes, sign, degrees, arcminutes, letters = match.groups()
    names = set()
    for ra_offset, dec_offset in itertools.product(_OFFSETS_MINUTES, _OFFSETS_ARCMINUTES):
        ra_deg = 15 * (int(hours) + (int(minutes) + ra_offset) / 60)
        dec_deg = (int(degrees) + (int(arcminutes) + dec_offset) / 60) * (-1 if sign == "-" else 1)
        names.add(_b_name(*_in_1950(ra_deg, dec_deg)) + letters)
    return sorted(names)


def _in_1950(ra_deg: float, dec_deg: float) -> tuple[float, float]:
    ra, dec = math.radians(ra_deg), math.radians(dec_deg)
    return (ra_deg - _M_DEG - _N_DEG * math.sin(ra) * math.tan(dec)) % 360, dec_deg - _N_DEG * math.cos(ra)


def _b_name(ra_deg: float, dec_deg: float) -> str:
    hours, minutes = divmod(int(4 * ra_deg), 60)
    return f"B{hours:02}{minutes:02}{'-' if dec_deg < 0 else '+'}{int(abs(dec_deg)):02}"
