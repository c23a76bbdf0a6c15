"""Radiometer noise, and what an instrument does to everything that passes through it."""

import dataclasses
import functools
import math

import numpy as np

from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Emission, Fold


@dataclasses.dataclass(frozen=True, eq=False)
class Receiver:
    """Scaled so that each bin of the summed profile has unit noise, before `response`.

    Attributes:
        subint_gain, subband_gain: each row's share of the noise, as unit vectors. Zero marks a dead row.
        response: (harmonics,), the blur of long samples and the droop of baseline removal.
        colour: (harmonics,), the noise's amplitude, which is above 1 where it is red.
        sampling: (harmonics,), what averaging over a sample does to a signal, and not to white noise.
    """

    bins: int
    subint_gain: np.ndarray
    subband_gain: np.ndarray
    response: np.ndarray
    colour: np.ndarray
    sampling: np.ndarray | float = 1.0

    def observe(self, signal: Emission) -> Emission:
        over_time = signal.over_time * (self.subint_gain[:, None] * self.sampling)
        return Emission(over_time, signal.over_band * self.subband_gain[:, None])

    def snr(self, harmonics: np.ndarray) -> float:
        """The matched-filter S/N of a profile."""
        return math.sqrt(self.power(harmonics).sum()) + 1e-12

    def power(self, harmonics: np.ndarray) -> np.ndarray:
        """Each harmonic's share of the squared S/N."""
        return np.abs(harmonics[..., 1:] / self._noise_amplitude[1:]) ** 2

    def noise_panels(self, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
        """The harmonics of a noise cube's two sums, which share their total and nothing else."""
        u, v = self.subint_gain, self.subband_gain
        over_time, over_band = self._noise(dice, len(u)), self._noise(dice, len(v))
        over_band += v[:, None] * (u @ over_time - v @ over_band)
        return u[:, None] * over_time, v[:, None] * over_band

    def noise_cube(self, dice: Dice, time_phase: np.ndarray, freq_phase: np.ndarray) -> np.ndarray:
        """The harmonics of a whole noise cube, drawn given that it sums to those panels."""
        u, v = self.subint_gain[:, None, None], self.subband_gain[:, None]
        cube = u * v * self._noise(dice, len(u), len(v))
        cube += v**2 * (time_phase - cube.sum(axis=1))[:, None]
        return cube + u**2 * (freq_phase - cube.sum(axis=0))

    def _noise(self, dice: Dice, *rows: int) -> np.ndarray:
        return dice.complex_normals(*rows, len(self.response)) * (self._noise_amplitude * self.response)

    @functools.cached_property
    def _noise_amplitude(self) -> np.ndarray:
        amplitude = self.colour * math.sqrt(self.bins / 2)
        if self.bins % 2 == 0:
            amplitude[-1] *= math.sqrt(2)  # the last harmonic has no imaginary part
        return amplitude


def draw_receiver(fold: Fold, dice: Dice) -> Receiver:
    subband_gain = np.exp(dice.uniform(0, 0.3) * dice.smooth(fold.subbands, fold.subbands / 6))
    if dice.chance(0.15):  # interference makes some channels noisier
        subband_gain *= 1 + dice.log_uniform(0.05, 1) * dice.normals(fold.subbands) ** 2
    if dice.chance(0.3):  # the passband rolls off
        edge = np.abs(np.linspace(-1, 1, fold.subbands))
        subband_gain *= 1 - dice.uniform(0.3, 0.95) * edge ** dice.uniform(2, 10)
    subint_gain = np.exp(dice.uniform(0, 0.08) * dice.smooth(fold.subints, fold.subints / 8))
    if dice.chance(0.2):
        subint_gain[-1] *= dice.uniform(0.2, 1)  # a short last subint
    sampling = fold.smear(np.array([_sample_turns(fold, dice)]))[0]
    # Folding spreads each sample over the bins that it covers, and a resampled plot is blurred again.
    response, colour = np.hypot(sampling, np.float32(dice.log_uniform(0.003, 0.1))), np.ones_like(sampling)
    if dice.chance(0.25):
        response *= np.exp(-((dice.uniform(0, 3) * fold.harmonics / fold.bins) ** 2))
    if dice.chance(0.12):  # a running baseline digs a trough on either side of a pulse
        response *= 1 - np.exp(-fold.harmonics / dice.log_uniform(0.4, 4))
    if dice.chance(0.15):
        colour += dice.log_uniform(0.3, 4) * np.maximum(fold.harmonics, 1) ** -dice.uniform(0.5, 1.5)
    return Receiver(
        fold.bins,
        _unit_with_dead_rows(subint_gain, dice, 0.1),
        _unit_with_dead_rows(subband_gain, dice, 0.3),
        response,
        colour,
        sampling,
    )


def _sample_turns(fold: Fold, dice: Dice) -> float:
    """Most fast pulsars, and any fold of downsampled data, have fewer samples in a turn than bins."""
    if dice.chance(0.08):
        return min(dice.log_uniform(0.5, 6) / fold.bins, 0.4)
    return min(dice.log_uniform(40e-6, 2e-3) / fold.period_s, dice.uniform(0.1, 0.45))


def _unit_with_dead_rows(gain: np.ndarray, dice: Dice, chance: float) -> np.ndarray:
    if len(gain) >= 8 and dice.chance(chance):
        order = np.argsort(dice.smooth(len(gain), dice.log_uniform(0.3, len(gain) / 6)))
        gain[order[: math.ceil(len(gain) * dice.log_uniform(0.02, 0.4))]] = 0
    return (gain / np.linalg.norm(gain)).astype(np.float32)
