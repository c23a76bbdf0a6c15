"""A panel as pulse harmonics in units of its own noise, which frees it of gain, offset and bin count."""

import dataclasses
import functools

import numpy as np

MAX_HARMONICS = 64
_NOISE_HARMONICS = 16
_MEDIAN_PER_MEAN = 0.72  # of a few exponentially distributed powers
_MAX_SNR_PER_HARMONIC = 100


@dataclasses.dataclass(frozen=True)
class Harmonics:
    """Harmonics 1, 2, ... of the rows that are not dead, scaled so that `total` has noise power 1 in each.

    Attributes:
        live: (all rows,), which rows these are.
        rows: (rows, harmonics).
        total: (harmonics,), the profile's.
        residual: `rows` less each one's share of the profile.
        row_noise: (rows,), each one's noise power.
    """

    live: np.ndarray
    rows: np.ndarray
    total: np.ndarray
    residual: np.ndarray
    row_noise: np.ndarray


def panel_harmonics(panel: np.ndarray) -> Harmonics:
    relative = panel - panel[:, :1]  # in float64, as the offset may dwarf the signal
    live = relative.any(axis=1)
    relative *= 1 / max(relative.max(), -relative.min())
    values = relative.astype(np.float32)
    rows = ((values if live.all() else values[live]) @ _transform(panel.shape[1])).view(np.complex64)
    total = rows.sum(axis=0)
    if len(rows) == 1:  # a lone profile has only its own harmonics, most of them noise, to go by
        residual, powers = 0 * rows, power(rows)
    else:
        flat, template = rows.view(np.float32), total.view(np.float32)
        shares = flat @ (template / (template @ template + np.float32(1e-12)))
        residual = rows - shares[:, None] * total
        powers = power(residual[:, :_NOISE_HARMONICS]) * np.float32(len(rows) / (len(rows) - 1))
    row_noise = np.sort(powers)[:, powers.shape[1] // 2] / np.float32(_MEDIAN_PER_MEAN)
    # A floor under the noise hides the rounding and instrumental ripple that only bright pulsars show.
    row_noise += (power(total).max() / _MAX_SNR_PER_HARMONIC**2 + 1e-12) / len(rows)
    scale = row_noise.sum() ** np.float32(-0.5)
    return Harmonics(live, rows * scale, total * scale, residual * scale, row_noise * scale**2)


def power(harmonics: np.ndarray) -> np.ndarray:
    return (harmonics * harmonics.conj()).real


def waves(turns: np.ndarray, harmonics: int) -> np.ndarray:
    """(..., harmonics): the factors that advance a profile by so many turns."""
    angles = (2 * np.pi * (turns % 1)).astype(np.float32)[..., None] * orders(harmonics)
    result = np.empty(angles.shape, np.complex64)
    # Several times faster than a complex exponential.
    result.real, result.imag = np.cos(angles), np.sin(angles)
    return result


def gaussian_filter(width: float, harmonics: int) -> np.ndarray:
    """The matched filter for a pulse of that full width at half maximum. It leaves unit noise."""
    weights = np.exp(np.float32(-((np.pi * width) ** 2) / (4 * np.log(2))) * orders(harmonics) ** 2)
    return weights * np.sqrt(2 / (weights @ weights))


@functools.cache
def orders(harmonics: int) -> np.ndarray:
    return np.arange(1, harmonics + 1, dtype=np.float32)


@functools.lru_cache(maxsize=32)
def _transform(bins: int) -> np.ndarray:
    """(bins, 2 * harmonics): real and imaginary parts side by side."""
    harmonics = np.arange(1, min(bins // 2, MAX_HARMONICS) + 1)
    return (
        np.exp(-2j * np.pi * np.outer(np.arange(bins), harmonics) / bins)
        .astype(np.complex64)
        .view(np.float32)
    )
