"""A candidate's steady twin: the same profile and S/N, shining evenly in every subint and subband."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.features.harmonics import power
from pulsar_jax.features.measured import Measured, in_given_order, measure
from pulsar_jax.runtime.randomness import numpy_rng


def steady_twins(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Each keeps its candidate's shape, dead rows, band, period, DM and noise spectrum."""
    return in_given_order(measure(candidates), _twins)


@np.errstate(all="ignore")
def _twins(measured: Measured) -> list[Candidate]:
    # A pulse in one subint passes for a burst in that panel, and is turned down. The other still shows it.
    time, band = measured.time, measured.band
    by_time, by_band = (panel.weighted.total / np.sqrt(panel.noise) for panel in (time, band))
    time_is_stronger = power(by_time).sum(axis=1, keepdims=True) > power(by_band).sum(axis=1, keepdims=True)
    profiles = np.where(time_is_stronger, by_time, by_band)
    colours = np.where(time_is_stronger, time.noise / time.weighted.level, band.noise / band.weighted.level)
    return list(map(_twin, measured.candidates, profiles, colours))


def _twin(candidate: Candidate, profile: np.ndarray, colour: np.ndarray) -> Candidate:
    """`profile` is in units of the noise, whose power is `colour`. Both start at the first harmonic."""
    spectrum = 2 * _scatter(2, candidate.bins)[0]  # unit noise, for the harmonics that were not measured
    deviation = np.ones(len(spectrum), np.float32)
    if np.isfinite(profile * colour).all():
        spectrum[1 : len(profile) + 1] = profile
        deviation *= np.sqrt(colour[-1])
        deviation[1 : len(colour) + 1] = np.sqrt(colour)

    def steady(panel: np.ndarray) -> np.ndarray:
        is_live = (panel != panel[:, :1]).any(axis=1)
        count = int(is_live.sum())
        harmonics = spectrum / count + _scatter(count, candidate.bins)
        rows = np.zeros(panel.shape)
        rows[is_live] = np.fft.irfft(harmonics * deviation, candidate.bins)
        return rows

    band = None if candidate.freq_phase is None else steady(candidate.freq_phase)
    return dataclasses.replace(candidate, time_phase=steady(candidate.time_phase), freq_phase=band)


@functools.lru_cache(maxsize=16)
def _scatter(rows: int, bins: int) -> np.ndarray:
    """(rows, harmonics from 0): how rows scatter about their mean when their sum has unit noise.

    Each harmonic has exactly its expected power, so that the luck of the draw does not move the twin's S/N.
    """
    noise = np.fft.rfft(numpy_rng(0, "twin").standard_normal((rows, bins), np.float32))
    if rows == 1:
        return 0 * noise
    noise -= noise.mean(axis=0)
    return noise * np.sqrt((1 - 1 / rows) / power(noise).sum(axis=0))
