"""Sky positions as file headers spell them."""

import re

_SEXAGESIMAL = re.compile(r"\s*([+-]?)(\d{1,3}):(\d{1,2})(?::(\d{1,2}(?:\.\d*)?))?\s*")


def parse_position(ra: str, dec: str) -> tuple[float, float] | tuple[None, None]:
    """hh:mm:ss and dd:mm:ss in degrees. Anything else is unknown."""
    ra_hours, dec_deg = _parse_sexagesimal(ra), _parse_sexagesimal(dec)
    if ra_hours is None or dec_deg is None:
        return None, None
    return known_position(15 * ra_hours, dec_deg)


def known_position(ra_deg: float, dec_deg: float) -> tuple[float, float] | tuple[None, None]:
    """Writers leave the position at zero when they have none."""
    if (ra_deg, dec_deg) == (0, 0) or not (abs(ra_deg) <= 360 and abs(dec_deg) <= 90):
        return None, None
    return ra_deg % 360, dec_deg


def _parse_sexagesimal(text: str) -> float | None:
    if not (match := _SEXAGESIMAL.fullmatch(text)):
        return None
    sign, whole, minutes, seconds = match.groups("0")
    return (-1 if sign == "-" else 1) * (int(whole) + int(minutes) / 60 + float(seconds) / 3600)
