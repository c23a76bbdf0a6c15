"""A simulated pulsar of a known S/N, put in the place of a candidate's own signal."""

import dataclasses
import math

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.dispersion import delay_s, whole_bins
from pulsar_jax.errors import CandidateError
from pulsar_jax.features.harmonics import power
from pulsar_jax.formats.cube import Panels, Reduced
from pulsar_jax.recovery.background import Background, NoiseRows
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Emission, Fold
from pulsar_jax.simulation.pulsars import draw_pulsar

_ATTEMPTS = 20
_MOST_SIMULATED_BINS = 1024
_LEAST_SAMPLED = 0.02  # of a pulse's power
_LOW_HARMONICS = 8
_ROUNDING = 0.02  # of the noise power. A floor below it may be that of 8-bit values.
# For what a file does not say.
_USUAL_BAND_MHZ = np.linspace(1250, 1550, 16)
_USUAL_DM = 30.0
_USUAL_DURATION_S = 600.0


@dataclasses.dataclass(frozen=True)
class Injected:
    """`duty_cycle` is the width of the best boxcar on the pulse without noise, in turns."""

    candidate: Candidate
    snr: float
    duty_cycle: float


class Host:
    """Its pulsars have its period and DM, since its noise and interference are those of that fold."""

    def __init__(self, candidate: Candidate, dice: Dice) -> None:
        self._candidate = candidate
        self._background = Background(candidate.clipped or candidate, dice)
        self._unclipped = Background(candidate, dice) if candidate.clipped else None
        self._noise = {name: self._background.profile_noise(name) for name in self._background.panels}
        self._response = _response(self._background.leader.spectrum)
        self._fold = Fold(
            freqs_mhz=_USUAL_BAND_MHZ if candidate.freqs_mhz is None else candidate.freqs_mhz,
            subints=len(candidate.time_phase),
            bins=min(candidate.bins, _MOST_SIMULATED_BINS),
            duration_s=candidate.duration_s or _USUAL_DURATION_S,
            period_s=candidate.period_s,
            dm=candidate.dm or _USUAL_DM,
            shifts_whole_bins=candidate.search is not None,
        )

    @property
    def values(self) -> int:
        """How many its panels hold."""
        return self._candidate.bins * sum(len(rows.live) for rows in self._background.panels.values())

    def inject(self, snr: float, dice: Dice) -> Injected:
        """`snr` is that of a filter matched to the pulse and to the noise, in the cleaner panel."""
        pulses, found_dm = self._draw_pulses(snr, dice)
        duty_cycle = _boxcar_width(pulses["time_phase"].sum(axis=0))
        seed = int(dice.rng.integers(2**62))
        panels = _added(pulses, self._background, Dice(seed))
        if self._unclipped is None:
            return Injected(self._as_found(panels, found_dm), snr, duty_cycle)
        unclipped = _added(pulses, self._unclipped, Dice(seed))
        candidate = self._as_found(unclipped, found_dm)
        both = Reduced(Panels(**unclipped), Panels(**panels))
        return Injected(both.attach_to(candidate, self._fold.freqs_mhz), snr, duty_cycle)

    def _as_found(self, panels: dict[str, np.ndarray], found_dm: float) -> Candidate:
        host, search = self._candidate, self._candidate.search
        if host.freqs_mhz is None:
            return dataclasses.replace(host, time_phase=panels["time_phase"])
        if search is not None:
            shifts = whole_bins(delay_s(found_dm, host.freqs_mhz) / search.fold_period_s, host.bins)
            search = dataclasses.replace(search, subband_shift_bins=shifts)
        return dataclasses.replace(
            host, time_phase=panels["time_phase"], freq_phase=panels["freq_phase"], dm=found_dm, search=search
        )

    def _observed(self, signal: Emission) -> dict[str, np.ndarray]:
        """Each panel's harmonics, as faint as the host's quiet rows and as blurred as its sampling."""
        panels = self._background.panels
        over_time = _in_rows(signal.over_time, panels["time_phase"]) * self._response
        if "freq_phase" not in panels:
            return {"time_phase": over_time * _padded(signal.over_band, over_time.shape[1]).sum(axis=0)}
        seen = Emission(over_time, _in_rows(signal.over_band, panels["freq_phase"]))
        return {"time_phase": seen.time_phase, "freq_phase": seen.freq_phase}

    def _draw_pulses(self, snr: float, dice: Dice) -> tuple[dict[str, np.ndarray], float]:
        """A pulsar alone, as panels on the host's scales, and the DM that a search would give it."""
        panels, bins = self._background.panels, self._candidate.bins
        for _ in range(_ATTEMPTS):  # one may be too fast for the sampling, or shine only in dead rows
            with np.errstate(divide="ignore"):  # two subbands may share a frequency
                pulsar = draw_pulsar(self._fold, dice, snr)
            whole = power(pulsar.signal.profile[1:])
            if whole @ self._response[: len(whole)] ** 2 < _LEAST_SAMPLED * whole.sum():
                continue
            seen = self._observed(pulsar.signal)
            unscaled = max(
                _matched_snr(panels[name].weights @ seen[name], self._noise[name]) for name in seen
            )
            if unscaled > 0:
                pulses = {name: panels[name].as_panel(seen[name] * (snr / unscaled), bins) for name in seen}
                return pulses, pulsar.found_dm
        raise CandidateError("no pulsar would show in it")


def _in_rows(factors: np.ndarray, rows: NoiseRows) -> np.ndarray:
    """A row that is much quieter than the rest, as at the edge of the passband, has less pulsar too."""
    gains = np.sqrt(np.minimum(2 * rows.loudness, 1))
    return _padded(factors[rows.live], rows.harmonics.shape[1]) * gains[:, None]


def _padded(factors: np.ndarray, harmonics: int) -> np.ndarray:
    """The simulator's harmonics start from 0, and may stop short of the host's."""
    padded = np.zeros((len(factors), harmonics), factors.dtype)
    padded[:, : factors.shape[1] - 1] = factors[:, 1:]
    return padded


def _added(pulses: dict[str, np.ndarray], background: Background, dice: Dice) -> dict[str, np.ndarray]:
    return {
        name: pulses[name] + background.panels[name].as_panel(noise, background.bins)
        for name, noise in background.draw(dice).items()
    }


def _response(spectrum: np.ndarray) -> np.ndarray:
    """What a fold with more bins than samples leaves of each harmonic, as its noise shows.

    Red noise falls with the harmonic too, but it levels off at the white noise, and blurs nothing.
    """
    lowest = np.median(spectrum[:_LOW_HARMONICS])
    quarter = max(len(spectrum) // 4, 1)
    middle = np.median(spectrum[quarter : 2 * quarter])
    highest = np.median(spectrum[-quarter:])
    levels_off = highest > max(middle / 2.5, _ROUNDING * lowest)
    return np.minimum(2 * spectrum / (min(highest, lowest) if levels_off else lowest), 1)


def _matched_snr(profile: np.ndarray, noise: np.ndarray) -> float:
    """From the harmonics of a profile, and the noise power in each."""
    return math.sqrt(2 * (power(profile) / noise).sum())


def _boxcar_width(profile: np.ndarray) -> float:
    """Of the boxcar that best fits a profile without noise, in turns."""
    bins = len(profile)
    widths = np.unique(np.geomspace(1, bins // 2, 32).round().astype(int))
    sums = np.cumsum(np.tile(profile - profile.mean(), 2))
    heights = (sums[widths[:, None] + np.arange(bins)] - sums[:bins]).max(axis=1)
    return float(widths[np.argmax(heights / np.sqrt(widths * (bins - widths)))] / bins)
