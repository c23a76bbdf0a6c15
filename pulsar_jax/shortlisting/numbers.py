"""A candidate's numbers, spelled as astronomers write them."""

import math

from pulsar_jax.candidate import Candidate
from pulsar_jax.tables.scores import Scores

_UNKNOWN = "unknown"


def facts_of(scores: Scores, row: int, candidate: Candidate | None) -> dict[str, str]:
    """By heading. The candidate adds what a table does not hold."""
    ra_deg, dec_deg = scores.ra_deg[row], scores.dec_deg[row]
    is_placed = math.isfinite(ra_deg + dec_deg)
    facts = {
        "Score": spell_score(scores.score[row]),
        "Period (ms)": spell(scores.period_ms[row], ".8g"),
        "DM (pc cm⁻³)": spell(scores.dm[row], "z.2f"),
        "S/N": spell(scores.snr[row], ".1f"),
        "Duty cycle": spell(scores.duty_cycle[row], ".1%"),
        "RA (J2000)": spell_ra(ra_deg) if is_placed else _UNKNOWN,
        "Dec (J2000)": spell_dec(dec_deg) if is_placed else _UNKNOWN,
    }
    if candidate is not None and candidate.freqs_mhz is not None:
        facts["Band (MHz)"] = f"{candidate.freqs_mhz[0]:.0f}\N{EN DASH}{candidate.freqs_mhz[-1]:.0f}"
    return facts


def spell(value: float, spelling: str) -> str:
    return format(value, spelling).replace("-", "\N{MINUS SIGN}") if math.isfinite(value) else _UNKNOWN


def spell_score(score: float) -> str:
    """Never rounded to a certainty."""
    if score > 0.9999:
        return "> 0.9999"
    return "< 0.0001" if score < 0.0001 else spell(score, ".4f")


def spell_ra(ra_deg: float) -> str:
    tenths = round(ra_deg / 15 * 36_000) % (24 * 36_000)
    return f"{_sexagesimal(tenths // 10)}.{tenths % 10}"


def spell_dec(dec_deg: float) -> str:
    sign = "\N{MINUS SIGN}" if dec_deg < 0 else "+"
    return sign + _sexagesimal(round(abs(dec_deg) * 3600))


def spell_angle(degrees: float) -> str:
    if degrees >= 1:
        return f"{degrees:.1f}°"
    return f"{60 * degrees:.1f} arcmin" if 60 * degrees >= 1 else f"{3600 * degrees:.0f} arcsec"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _sexagesimal(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
