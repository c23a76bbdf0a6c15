"""How far two measurements of one signal may differ, and how far they usually do.

docs/known-pulsars.md gives the reasons.
"""

import numpy as np

EARTH_DOPPLER = 1.03e-4  # v/c of the orbit at perihelion, and of the rotation
DM_BANDS = 64
_BANDS_PER_E_FOLD = 6


def period_error(period_s: np.ndarray) -> np.ndarray:
    """As a fraction. It is mostly a drift of a tenth of a turn in five minutes."""
    return 2e-5 + np.minimum(0.1 * period_s / 300, 0.01)


def period_error_between_folds(period_s: np.ndarray) -> np.ndarray:
    """Two detections may be half a year apart."""
    return 2 * EARTH_DOPPLER + period_error(period_s)


def dm_error(dm: np.ndarray, period_s: np.ndarray) -> np.ndarray:
    """Slow pulses fix a DM poorly, and scattering biases it. The cap keeps DM 0 apart from the sky."""
    return 0.5 + np.minimum(0.04 * dm + 30 * period_s, dm / 2)


def dm_band(dm: np.ndarray) -> np.ndarray:
    """Bands about as wide as `dm_error`, from 1 up. An unknown DM is in band 0."""
    band = _BANDS_PER_E_FOLD * np.log1p(np.maximum(dm, 0) / 10) + 1
    return np.nan_to_num(np.minimum(band, DM_BANDS - 1)).astype(np.int8)


def period_likelihood(offset: np.ndarray, *widths: np.ndarray | float) -> np.ndarray:
    """The density, in log period, of an offset that is as likely to have any of the widths."""
    return np.mean([_bell(offset, width, 4) for width in widths], axis=0)


def repeat_likelihood(period_offset: np.ndarray) -> np.ndarray:
    """Two folds of a signal are from one observation, from two, or from opposite seasons."""
    return period_likelihood(period_offset, 5e-6, 3e-5, 2 * EARTH_DOPPLER)


def dm_likelihood(
    offset: np.ndarray, dm: np.ndarray, period_s: np.ndarray, error: np.ndarray | float = 0
) -> np.ndarray:
    """The density in log DM. Folds at low frequencies fix a DM twenty times as well as the rest."""
    scale = period_s + 0.002 * dm
    sharp, broad = _bell(offset, error + 0.3 * scale, 2), _bell(offset, error + 6 * scale, 3)
    return np.nan_to_num(np.maximum(dm, 1) * (0.4 * sharp + 0.6 * broad), nan=0.5)


def _bell(offset: np.ndarray, width: np.ndarray | float, steepness: int) -> np.ndarray:
    return 1 / (2 * width * (1 + (offset / width) ** steepness))
