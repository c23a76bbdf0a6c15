"""Adds a simulated pulsar to a real candidate, amid its real noise and interference."""

import dataclasses

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import NEAREST_DM, Fold
from pulsar_jax.simulation.pulsars import draw_pulsar


def can_host(candidate: Candidate) -> bool:
    """A pulsar needs subbands, and a DM that a pulsar could have."""
    return candidate.freq_phase is not None and (candidate.dm or 0) >= NEAREST_DM


def inject_pulsar(candidate: Candidate, snr: float, dice: Dice) -> Candidate:
    """The pulsar takes the candidate's period and DM, and has that matched-filter S/N in each panel.

    The noise is that of a typical row at the pulse's own harmonics, so it includes steady interference.
    """
    assert can_host(candidate) and candidate.freq_phase is not None and candidate.freqs_mhz is not None
    subints, duration_s = len(candidate.time_phase), candidate.duration_s or 600.0
    fold = Fold(
        candidate.freqs_mhz, subints, candidate.bins, duration_s, candidate.period_s, candidate.dm or 0
    )
    signal = draw_pulsar(fold, dice, snr).signal
    return dataclasses.replace(
        candidate,
        time_phase=_add(candidate.time_phase, signal.time_phase, snr),
        freq_phase=_add(candidate.freq_phase, signal.freq_phase, snr),
    )


def _add(panel: np.ndarray, harmonics: np.ndarray, snr: float) -> np.ndarray:
    live = np.ptp(panel, axis=1) > 0
    pulses = np.fft.irfft(harmonics, panel.shape[1]) * live[:, None]
    template = pulses.sum(axis=0)
    norm = np.linalg.norm(template)
    filtered = np.fft.irfft(np.fft.rfft(panel[live]) * np.fft.rfft(template / norm).conj(), panel.shape[1])
    noise = np.sqrt(live.sum() * np.median(filtered.var(axis=1)))
    return panel + pulses * (snr * noise / norm)
