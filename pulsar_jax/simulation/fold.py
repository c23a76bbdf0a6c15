"""A simulated fold's geometry, and signals within it.

A signal is held as pulse harmonics, a product of a factor for each subint and one for each subband.
Summing over either axis then costs nothing, so the panels come without ever making the cube.
"""

import dataclasses
import functools

import numpy as np

from pulsar_jax.dispersion import DISPERSION_CONSTANT, delay_s, whole_bins
from pulsar_jax.simulation.dice import Dice

NEAREST_DM = 2.3  # about the least of any known pulsar
FWHM_PER_SIGMA = 2.3548
_BINS = {8: 1, 16: 2, 24: 3, 32: 16, 40: 4, 50: 7, 64: 38, 100: 5, 128: 19, 256: 3.5, 512: 1, 1024: 0.5}
_SUBBANDS = {4: 1, 8: 4, 16: 20, 24: 4, 32: 36, 48: 5, 64: 21, 128: 7, 256: 2}
_SUBINTS = {2: 1, 4: 1, 8: 5, 11: 6, 16: 11, 20: 6, 27: 8, 32: 20, 40: 9, 64: 29, 120: 4}
_BANDS = {(0.015, 0.08): 8, (0.08, 0.7): 84, (0.7, 1.45): 8}  # as a share of the centre frequency


@dataclasses.dataclass(frozen=True, eq=False)
class Fold:
    """An observation, and the period and DM at which the search folded it.

    With `shifts_whole_bins`, it was dedispersed as prepfold does: each subband by the nearest whole bin.
    """

    freqs_mhz: np.ndarray
    subints: int
    bins: int
    duration_s: float
    period_s: float
    dm: float
    shifts_whole_bins: bool = False

    @property
    def subbands(self) -> int:
        return len(self.freqs_mhz)

    @property
    def centre_mhz(self) -> float:
        return float(self.freqs_mhz[0] + self.freqs_mhz[-1]) / 2

    @functools.cached_property
    def harmonics(self) -> np.ndarray:
        return np.arange(self.bins // 2 + 1, dtype=np.float32)

    @functools.cached_property
    def time(self) -> np.ndarray:
        """Each subint's middle, from -1 at the start to 1 at the end."""
        return (2 * np.arange(self.subints) + 1) / self.subints - 1

    @functools.cached_property
    def turns_per_dm(self) -> np.ndarray:
        """Each subband's delay against the band's mean."""
        delays = delay_s(1.0, self.freqs_mhz) / self.period_s
        return delays - delays.mean()

    @functools.cached_property
    def dedispersion_turns(self) -> np.ndarray:
        """How far dedispersion has advanced each subband, against the band's mean."""
        turns = self.dm * self.turns_per_dm
        if not self.shifts_whole_bins:
            return turns
        rounded = whole_bins(turns - turns[-1], self.bins) / self.bins
        return rounded - rounded.mean()

    @property
    def sweep_per_dm(self) -> float:
        """The delay across the whole band, in turns."""
        return float(self.turns_per_dm[0] - self.turns_per_dm[-1])

    @property
    def smear_per_dm(self) -> np.ndarray:
        """The delay across each subband, in turns."""
        width_mhz = self.freqs_mhz[1] - self.freqs_mhz[0]
        return 2 * DISPERSION_CONSTANT * width_mhz / self.freqs_mhz**3 / self.period_s

    def delay(self, turns: np.ndarray) -> np.ndarray:
        """(rows, harmonics): delays each row, sharing a fraction of a bin between neighbours."""
        whole, fraction = np.divmod(turns * self.bins, 1)
        waves = _bin_waves(self.bins)
        return waves[whole.astype(int) % self.bins] * (1 + _column(fraction) * (waves[1] - 1))

    def scatter(self, turns: np.ndarray) -> np.ndarray:
        """(rows, harmonics): an exponential tail with that mean delay."""
        return 1 / (1 + _column(turns * self.bins) * (1 - _bin_waves(self.bins)[1]))

    def smear(self, turns: np.ndarray) -> np.ndarray:
        """(rows, harmonics): a boxcar of that width."""
        angle = np.float32(np.pi) * _column(turns) * self.harmonics + np.float32(1e-12)
        return np.sin(angle) / angle

    def pulse(self, centres: list[float], widths: list[float], heights: list[float]) -> np.ndarray:
        """(harmonics,): a sum of Gaussians, with centres and full widths at half maximum in turns."""
        # A von Mises curve is a Gaussian that wraps, and a bin is never narrower than itself.
        variance = np.square(widths)[:, None] / FWHM_PER_SIGMA**2 + 1 / (12 * self.bins**2)
        angle = 2 * np.pi * (np.arange(self.bins) / self.bins - np.array(centres)[:, None])
        return np.fft.rfft(heights @ np.exp((np.cos(angle) - 1) / (4 * np.pi**2 * variance)))

    def repeated(self, pulse: np.ndarray, repeats: int) -> np.ndarray:
        """(harmonics,): the pulse so many times in a turn."""
        if repeats == 1:
            return pulse
        train = np.zeros_like(pulse)
        train[::repeats] = pulse[: len(train[::repeats])]
        return train * np.sinc(self.harmonics / self.bins)

    def steady(self, pulse: np.ndarray) -> "Emission":
        """The same pulse in every subint and subband."""
        rows = (np.ones((count, 1), np.complex64) for count in (self.subints, self.subbands))
        over_time, over_band = rows
        return Emission(over_time * (pulse * (self.harmonics > 0)).astype(np.complex64), over_band)


@dataclasses.dataclass(frozen=True, eq=False)
class Emission:
    """Its cube is over_time (subints, harmonics) times over_band (subbands, harmonics)."""

    over_time: np.ndarray
    over_band: np.ndarray

    @property
    def time_phase(self) -> np.ndarray:
        return self.over_time * self.over_band.sum(axis=0)

    @property
    def freq_phase(self) -> np.ndarray:
        return self.over_band * self.over_time.sum(axis=0)

    @property
    def profile(self) -> np.ndarray:
        return self.over_time.sum(axis=0) * self.over_band.sum(axis=0)


def make_emission(
    pulse: np.ndarray,
    time_gain: np.ndarray,
    over_time: np.ndarray,
    band_gain: np.ndarray,
    over_band: np.ndarray,
) -> Emission:
    """Combines a pulse's harmonics with each row's brightness and filter."""
    pulse = pulse.astype(np.complex64)
    pulse[0] = 0
    return Emission(_column(time_gain) * over_time * pulse, _column(band_gain) * over_band)


def draw_fold(dice: Dice) -> Fold:
    """Any survey from 100 MHz to 3 GHz, with periods and DMs spread like those of known pulsars."""
    centre_mhz = dice.log_uniform(100, 3000) if dice.chance(0.7) else dice.uniform(1200, 1500)
    band, subbands = dice.log_uniform(*dice.weighted(_BANDS)), dice.weighted(_SUBBANDS)
    freqs_mhz = centre_mhz * (1 + band * ((np.arange(subbands) + 0.5) / subbands - 0.5))
    period_s = dice.log_uniform(
        *dice.weighted({(1e-3, 0.01): 25, (0.01, 0.15): 25, (0.15, 2): 38, (2, 20): 12})
    )
    # Scattering hides distant pulsars at low frequencies and short periods.
    reach = min(1500.0, 900 * (centre_mhz / 1000) ** 0.8 * (period_s / 0.05) ** 0.2)
    dm = max(dice.log_uniform(NEAREST_DM, reach) for _ in range(dice.pick((1, 2, 3))))
    subints, bins, duration_s = dice.weighted(_SUBINTS), dice.weighted(_BINS), dice.log_uniform(60, 7200)
    return Fold(freqs_mhz, subints, bins, duration_s, period_s, dm, shifts_whole_bins=dice.chance(0.7))


def draw_repeats(fold: Fold, dice: Dice, shortest_period_s: float) -> int:
    """Folded at a multiple of its period, a source shows that many peaks."""
    most = min(fold.bins / 3.5, fold.period_s / shortest_period_s, 40)
    if most < 2 or dice.chance(0.86 if fold.period_s < 0.05 else 0.76):
        return 1
    return int(min(dice.log_uniform(2, most + 1), dice.log_uniform(2, 4 * most)))


def _column(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32)[:, None]


@functools.cache
def _bin_waves(bins: int) -> np.ndarray:
    """(shift, harmonics): the factor that delays a profile by each whole number of bins."""
    return np.exp(-2j * np.pi * np.outer(np.arange(bins), np.arange(bins // 2 + 1)) / bins).astype(
        np.complex64
    )
