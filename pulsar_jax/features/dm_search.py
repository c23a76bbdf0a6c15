"""The DM curve as prepfold's plots and both papers define it."""

import itertools

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.dispersion import delay_s, prepfold_dm_half_span, rotate_left, whole_bins

_BLOCK_VALUES = 2**19


def chi_square_curve(candidate: Candidate, trials: int) -> np.ndarray | None:
    """The summed profile's scatter at evenly spaced DMs around the best, in arbitrary units."""
    freqs_mhz, dm, search = candidate.freqs_mhz, candidate.dm, candidate.search
    if candidate.freq_phase is None or freqs_mhz is None or dm is None:
        return None
    period_s = search.fold_period_s if search else candidate.period_s
    half_span = (search and search.dm_half_span) or prepfold_dm_half_span(period_s, freqs_mhz)
    return chi_square_at(candidate, dm_grid(dm, half_span, trials))


def dm_grid(dm: float, half_span: float, trials: int) -> np.ndarray:
    return np.linspace(max(0.0, dm - half_span), max(half_span, dm + half_span), trials)


def chi_square_at(candidate: Candidate, dms: np.ndarray) -> np.ndarray:
    """The same at any DMs, for a candidate with subbands."""
    panel, freqs_mhz, dm, search = candidate.freq_phase, candidate.freqs_mhz, candidate.dm, candidate.search
    assert panel is not None and freqs_mhz is not None and dm is not None
    turns_per_dm = delay_s(1.0, freqs_mhz) / (search.fold_period_s if search else candidate.period_s)
    applied = search.subband_shift_bins if search else whole_bins(dm * turns_per_dm, candidate.bins)
    shifts, trials = whole_bins(dms[:, None] * turns_per_dm, candidate.bins) - applied, len(dms)

    centred = panel - panel.mean(axis=1, keepdims=True)
    centred = (centred / np.abs(centred).max()).astype(np.float32)
    # Blocks of subbands and of trials, so that the rotated copies stay in cache.
    subbands = min(len(panel), max(16, _BLOCK_VALUES // (trials * candidate.bins)))
    step = max(1, _BLOCK_VALUES // (subbands * candidate.bins))
    profiles = np.zeros((trials, candidate.bins))
    for first, trial in itertools.product(range(0, len(panel), subbands), range(0, trials, step)):
        band, some = slice(first, first + subbands), slice(trial, trial + step)
        rotated = rotate_left(centred[band], shifts[some, band])
        profiles[some] += np.ones(rotated.shape[1], np.float32) @ rotated
    return np.einsum("ij,ij->i", profiles, profiles)
