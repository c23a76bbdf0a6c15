"""The cold-plasma delay, and whole-bin rotation in pulse phase."""

import numpy as np

# The conventional value that PRESTO and PSRCHIVE use, in s MHz^2 cm^3 / pc.
DISPERSION_CONSTANT = 1 / 2.41e-4


def delay_s(dm: float | np.ndarray, freqs_mhz: np.ndarray) -> np.ndarray:
    """Each subband's delay behind the highest one."""
    return dm * DISPERSION_CONSTANT * (freqs_mhz**-2.0 - freqs_mhz.max() ** -2.0)


def prepfold_dm_half_span(period_s: float, freqs_mhz: np.ndarray) -> float:
    """Half of prepfold's usual DM grid: the DM that delays the lowest frequency by three turns."""
    return float(3 * period_s * freqs_mhz.min() ** 2 / DISPERSION_CONSTANT)


def whole_bins(turns: np.ndarray, bins: int) -> np.ndarray:
    """A phase offset as the nearest number of bins, with halves rounded up as prepfold does."""
    return np.floor(turns * bins + 0.5).astype(np.int64)


def rotate_left(profiles: np.ndarray, shift_bins: np.ndarray) -> np.ndarray:
    """Rotates profiles (*rows, bins) by shifts (..., *rows), giving (..., *rows, bins).

    Each rotation is a window on two copies of the profile, so the work is one gather of whole rows.
    """
    *rows, bins = profiles.shape
    twice = np.repeat(profiles.reshape(-1, bins), 2, axis=0)
    # A window is one opaque item, which NumPy copies without looking inside.
    window = np.dtype((np.void, bins * twice.itemsize))
    windows = np.ndarray(twice.size - bins + 1, window, twice, strides=(twice.itemsize,))
    starts = np.arange(0, twice.size, 2 * bins).reshape(rows)
    return windows[(starts + shift_bins % bins)[..., None]].view(twice.dtype)
