"""What a candidate's observation would look like, folded where the search had found nothing.

A pulsar never lies on another candidate's signal, be that tuned noise, interference or a pulsar. So what
the rows share is taken out. What they do not share stays: noise, bursts, bad channels and slanted stripes.
"""

import dataclasses
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulsar_jax.candidate import Candidate
from pulsar_jax.errors import CandidateError
from pulsar_jax.features.harmonics import power, waves
from pulsar_jax.simulation.dice import Dice

_ENOUGH_SUBINTS = 4
_ENOUGH_SAMPLES = 8
_LOUD = 2  # times the typical row's noise power
_STANDS_OUT = 4  # times the power expected of one harmonic of one row
_BEYOND_CHANCE = 6
_TINY = 1e-12


@dataclasses.dataclass(frozen=True)
class NoiseRows:
    """A panel's live rows, without the signal that they shared.

    Attributes:
        live: (the panel's rows,), False for a dead one.
        harmonics: (live rows, harmonics), from the first, in units in which both panels have one sum.
        unit: the size of that unit in the panel.
        loudness: (live rows,), each one's noise power over a typical row's.
        spectrum: (harmonics,), a typical row's noise power.
    """

    live: np.ndarray
    harmonics: np.ndarray
    unit: float
    loudness: np.ndarray
    spectrum: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Loud rows count for less, as they do in the `snr` column."""
        return _weights(self.loudness)

    def as_panel(self, harmonics: np.ndarray, bins: int) -> np.ndarray:
        whole = np.zeros((len(self.live), bins // 2 + 1), np.complex128)
        whole[self.live, 1:] = harmonics * self.unit
        return np.fft.irfft(whole, bins)


class Background:
    """Draws panels that hold a host's noise and interference, and none of its own signal.

    Each subint is turned to a random phase, as folding at another period would do. That gives a profile of
    fresh noise, to which the subbands are then made to add up. With few subints the panels swap parts.
    """

    def __init__(self, host: Candidate, dice: Dice) -> None:
        self.bins = host.bins
        self.panels = {"time_phase": _without_signal(host.time_phase, dice)}
        if host.freq_phase is not None:
            self.panels["freq_phase"] = _without_signal(host.freq_phase, dice)
        counts = {name: len(rows.harmonics) for name, rows in self.panels.items()}
        has_subints = counts["time_phase"] >= _ENOUGH_SUBINTS
        self._leader = "time_phase" if has_subints else max(counts, key=counts.__getitem__)
        if counts[self._leader] < 2:
            raise CandidateError("it has a single profile, whose noise cannot be told from its signal")
        self._shares = {}
        for name in counts.keys() - {self._leader}:
            self.panels[name] = _without_lone_signals(self.panels[name], self.leader)
            self._shares[name] = _shares(self.panels[name])

    @property
    def leader(self) -> NoiseRows:
        return self.panels[self._leader]

    def draw(self, dice: Dice) -> dict[str, np.ndarray]:
        """Each panel's harmonics."""
        rows, harmonics = self.leader.harmonics.shape
        turns = dice.rng.integers(self.bins, size=(rows,)) / self.bins
        turned = self.leader.harmonics * waves(turns, harmonics)
        drawn = {self._leader: turned}
        for name, shares in self._shares.items():
            kept = self.panels[name].harmonics
            drawn[name] = kept + shares * (turned.sum(axis=0) - kept.sum(axis=0))
        return drawn

    def profile_noise(self, name: str) -> np.ndarray:
        """(harmonics,): the mean noise power in the weighted sum of a drawn panel's rows."""
        rows = self.panels[name]
        if name == self._leader:
            return _steadied(rows.weights**2 @ power(rows.harmonics), len(rows.harmonics))
        passed_on = rows.weights @ self._shares[name]
        own = ((rows.weights[:, None] - passed_on) ** 2 * power(rows.harmonics)).sum(axis=0)
        led = power(self.leader.harmonics).sum(axis=0)
        return _steadied(own + passed_on**2 * led, len(self.leader.harmonics))


def _without_signal(panel: np.ndarray, dice: Dice) -> NoiseRows:
    live = np.ptp(panel, axis=1) > 0
    rows = np.fft.rfft(panel[live] - panel[live, :1])[:, 1:]
    # The panels may be on any scales, and their sums are the same profile.
    unit = float(max(np.linalg.norm(rows.sum(axis=0)), 1e-6 * np.linalg.norm(rows)))
    rows = _less_shared(rows / unit, dice) if len(rows) > 1 else np.zeros_like(rows)
    loudness, spectrum = _noise_model(rows)
    return NoiseRows(live, rows, unit, loudness, spectrum)


def _less_shared(rows: np.ndarray, dice: Dice) -> np.ndarray:
    """Takes the shared profile out of each row, at that row's own brightness, and puts noise in its place."""
    loudness, _ = _noise_model(rows)
    weights = _weights(loudness)  # so that a burst is not taken for the signal
    shared = weights @ rows / weights.sum()
    varying = (rows - shared) * (1 - 1 / len(rows)) ** -0.5
    scatter = np.ones(len(shared))
    residual = varying
    for _ in range(3):  # at first the signal's own flicker passes for noise
        scatter = np.sqrt(_noise_model(residual * scatter)[1])
        template = shared / scatter
        template /= np.linalg.norm(template) + _TINY
        residual = varying / scatter
        residual -= (residual @ template.conj()).real[:, None] * template
    # The same template at every other phase shows how much of what was removed was noise.
    emphasis = power(template)
    noise = power(residual) @ emphasis / (2 - emphasis @ emphasis)
    return (residual + (np.sqrt(noise) * dice.normals(len(rows)))[:, None] * template) * scatter


def _without_lone_signals(rows: NoiseRows, leader: NoiseRows) -> NoiseRows:
    """A subband louder than the subints' scatter allows holds a steady signal, which is the host's."""
    powers = power(rows.harmonics)
    typical = np.median(powers, axis=0) / math.log(2)
    allowed = typical + np.maximum(power(leader.harmonics).sum(axis=0) - len(powers) * typical, 0)
    is_steady = powers > _BEYOND_CHANCE * allowed
    harmonics = rows.harmonics * np.sqrt(np.divide(allowed, powers, np.ones_like(powers), where=is_steady))
    return NoiseRows(rows.live, harmonics, rows.unit, *_noise_model(harmonics))


def _noise_model(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loudness and a typical row's spectrum, whose product is the power to expect."""
    powers = power(rows) + _TINY * _TINY
    loudness = _relative(powers.sum(axis=1))
    spectrum = _steadied((powers / np.maximum(loudness, 1)[:, None]).mean(axis=0), len(rows))
    return _relative((powers / spectrum).sum(axis=1)), spectrum


def _steadied(spectrum: np.ndarray, rows: int) -> np.ndarray:
    """Few rows measure a harmonic's noise poorly, so then its neighbours help."""
    reach = _ENOUGH_SAMPLES // max(rows - 1, 1)
    windows = sliding_window_view(np.pad(spectrum, reach, "symmetric"), 2 * reach + 1)
    return windows.mean(axis=1) + _TINY * (spectrum.max() + _TINY)


def _weights(loudness: np.ndarray) -> np.ndarray:
    return np.minimum(_LOUD / loudness, 1)


def _relative(values: np.ndarray) -> np.ndarray:
    return values / np.median(values)


def _shares(rows: NoiseRows) -> np.ndarray:
    """(rows, harmonics): each row's part in the noise of their sum."""
    variance = np.maximum(rows.loudness[:, None] * rows.spectrum, power(rows.harmonics) / _STANDS_OUT)
    return variance / variance.sum(axis=0)
