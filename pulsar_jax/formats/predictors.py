"""Folding periods from the two kinds of phase predictor that PSRFITS carries."""

import re

import numpy as np

from pulsar_jax.errors import CandidateError
from pulsar_jax.formats.fits import Table

_MAX_COEFFICIENTS = 256
_CHEBYSHEV_KEYS = ("TIME_RANGE", "FREQ_RANGE", "NCOEFF_TIME", "NCOEFF_FREQ")
_CHEBYSHEV_SETTINGS = re.compile(rf"({'|'.join(_CHEBYSHEV_KEYS)})([^\n]*)")
_MAX_SEGMENTS = 4096


def polyco_periods(table: Table, mjds: np.ndarray) -> np.ndarray:
    """Tempo's polynomial, from the set nearest to each time."""
    epochs = table.scalars("REF_MJD")
    nearest = _nearest(epochs, mjds)
    coefficients = table.numbers("COEFF")[:, :_MAX_COEFFICIENTS][nearest]
    minutes = (mjds - epochs[nearest])[:, None] * 1440
    powers = np.arange(1, coefficients.shape[1])
    used = powers < table.scalars("NCOEF")[nearest, None]  # the rest of the cell is undefined
    terms = np.where(used, powers * coefficients[:, 1:] * minutes ** (powers - 1), 0)
    return 1 / (table.scalars("REF_F0")[nearest] + terms.sum(axis=1) / 60)


def chebyshev_periods(table: Table, mjds: np.ndarray, freq_mhz: float) -> np.ndarray:
    """Tempo2's series in time and frequency, from the segment nearest to each time."""
    texts = table.text("PREDICT").split("ChebyModel BEGIN", _MAX_SEGMENTS)[1:]
    try:
        settings = [dict(_CHEBYSHEV_SETTINGS.findall(text.partition("COEFFS")[0])) for text in texts]
        spans = np.array([_pair(setting["TIME_RANGE"]) for setting in settings])
        nearest = _nearest(spans.mean(axis=1), mjds)
        periods_s = np.empty(len(mjds))
        for index in set(nearest.tolist()):
            series = _time_series(texts[index], settings[index], freq_mhz)
            (first, last), rows = spans[index], nearest == index
            half_days = (last - first) / 2
            turns = _slope(series, (mjds[rows] - first) / half_days - 1)
            periods_s[rows] = half_days * 86400 / turns
    except (KeyError, ValueError):
        raise CandidateError("the T2PREDICT table is damaged, so there is no folding period") from None
    return periods_s


def _time_series(text: str, settings: dict[str, str], freq_mhz: float) -> np.ndarray:
    """The Chebyshev coefficients of phase against time, at one frequency."""
    shape = int(settings["NCOEFF_TIME"]), int(settings["NCOEFF_FREQ"])
    if not all(0 < size <= _MAX_COEFFICIENTS for size in shape):
        raise ValueError(shape)
    numbers = text.partition("COEFFS")[2].partition("ChebyModel END")[0].replace("COEFFS", " ")
    coefficients = np.array(numbers.split(None, shape[0] * shape[1]), np.float64).reshape(shape)
    low, high = _pair(settings["FREQ_RANGE"])
    y = np.clip(2 * (freq_mhz - low) / (high - low) - 1, -1, 1) if low != high else 0.0
    basis = np.cos(np.arange(shape[1]) * np.arccos(y))
    basis[0] = 0.5  # Tempo2 stores the constant term doubled
    return coefficients @ basis


def _slope(series: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The series' derivative, by T_n'(cos a) = n sin(n a) / sin(a). Times outside take the edge's value."""
    angle, orders = np.arccos(np.clip(x, -1 + 1e-9, 1 - 1e-9)), np.arange(len(series))
    return np.sin(angle[:, None] * orders) @ (orders * series) / np.sin(angle)


def _pair(text: str) -> np.ndarray:
    return np.array(text.split(None, 2), np.float64).reshape(2)


def _nearest(epochs: np.ndarray, mjds: np.ndarray) -> np.ndarray:
    order = np.argsort(epochs)
    return order[np.searchsorted((epochs[order][1:] + epochs[order][:-1]) / 2, mjds)]
