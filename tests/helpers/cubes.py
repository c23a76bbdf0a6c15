"""Folded cubes built bin by bin from textbook formulas, sharing nothing with the simulator."""

import dataclasses

import numpy as np

from pulsar_jax import Candidate

BANDS_MHZ = ((300, 400), (550, 1080), (860, 1710), (1200, 1600))


@dataclasses.dataclass
class Observation:
    """`cube` is (subints, subbands, bins), dedispersed, and starts as unit white noise."""

    rng: np.random.Generator
    cube: np.ndarray
    freqs_mhz: np.ndarray
    period_s: float
    dm: float
    width: float

    @classmethod
    def drawn(cls, seed, band_mhz=None):
        rng = np.random.default_rng(seed)
        shape = rng.choice((16, 32, 64)), rng.choice((16, 32, 64)), rng.choice((64, 128))
        freqs_mhz = np.linspace(*band_mhz or BANDS_MHZ[seed % len(BANDS_MHZ)], shape[1])
        period_s = log_uniform(rng, 0.003, 1.0)
        width = log_uniform(rng, 0.02, 0.05) * (2 if period_s < 0.03 else 1)
        return cls(rng, rng.normal(size=shape), freqs_mhz, period_s, log_uniform(rng, 20, 250), width)

    @property
    def time(self):
        """(subints, 1, 1), from 0 to 1."""
        return np.linspace(0, 1, len(self.cube))[:, None, None]

    @property
    def band(self):
        """(subbands, 1), from 0 to 1."""
        return np.linspace(0, 1, len(self.freqs_mhz))[:, None]

    @property
    def phase(self):
        return np.arange(self.cube.shape[2]) / self.cube.shape[2]

    @property
    def advance(self):
        """(subbands, 1): how far dedispersion has moved what was not dispersed, in turns."""
        return 4.149e3 * self.dm * self.freqs_mhz[:, None] ** -2.0 / self.period_s

    def pulse(self, centre=0.3, width=None, peaks=1):
        offset = (peaks * (self.phase - centre) + 0.5) % 1 - 0.5
        return np.exp(-4 * np.log(2) * (offset / (width or self.width)) ** 2)

    def scaled(self, signal, snr):
        """With that matched-filter S/N in the plain sum."""
        signal = np.broadcast_to(signal, self.cube.shape)
        profile = signal.sum(axis=(0, 1))
        return signal * snr * np.sqrt(signal[..., 0].size) / np.linalg.norm(profile - profile.mean())

    def add(self, signal, snr):
        self.cube += self.scaled(signal, snr)
        return self

    def any_subint(self):
        return self.rng.integers(len(self.cube))

    def any_subband(self):
        return self.rng.integers(len(self.freqs_mhz))

    def candidate(self):
        return Candidate(
            self.cube.sum(axis=1), self.cube.sum(axis=0), self.freqs_mhz, self.period_s, self.dm, 600.0
        )


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _part(rng, axis, share):
    start = rng.uniform(0, 1 - share)
    return (axis >= start) & (axis <= start + share)


def part_of_the_band(sky, snr):
    return sky.add(sky.pulse() * _part(sky.rng, sky.band, sky.rng.uniform(0.25, 0.5)), snr)


def two_scintles(sky, snr):
    first = sky.rng.uniform(0.05, 0.5)
    centres = first, first + sky.rng.uniform(0.12, 0.45)
    return sky.add(sky.pulse() * sum(np.exp(-(((sky.band - at) / 0.05) ** 2)) for at in centres), snr)


def steep_spectrum(sky, snr):
    sky.freqs_mhz = np.linspace(704, 4032, len(sky.freqs_mhz))
    return sky.add(sky.pulse() * sky.freqs_mhz[:, None] ** -sky.rng.uniform(2, 3.5), snr)


def few_subints(sky, snr):
    return sky.add(sky.pulse() * _part(sky.rng, sky.time, sky.rng.uniform(0.13, 0.25)), snr)


def noisy_subband(sky, snr):
    sky.cube[:, sky.any_subband()] *= log_uniform(sky.rng, 10, 1000)
    return sky.add(sky.pulse(), snr)


def tone_in_a_subband(sky, snr):
    tone = np.sin(2 * np.pi * (sky.phase + sky.rng.random()))
    sky.cube[:, sky.any_subband()] += log_uniform(sky.rng, 3, 300) * tone
    return sky.add(sky.pulse(), snr)


def noisy_subint(sky, snr):
    sky.cube[sky.any_subint()] *= log_uniform(sky.rng, 10, 1000)
    return sky.add(sky.pulse(), snr)


def broadband_burst(sky, snr):
    burst = sky.pulse(sky.rng.random() - sky.advance, log_uniform(sky.rng, 0.01, 0.3))
    sky.cube[sky.any_subint()] += log_uniform(sky.rng, 10, 1000) * burst
    return sky.add(sky.pulse(), snr)


def narrowband_burst(sky, snr):
    burst = sky.pulse(sky.rng.random(), log_uniform(sky.rng, 0.01, 0.3))
    sky.cube[sky.any_subint(), sky.any_subband()] += log_uniform(sky.rng, 100, 10_000) * burst
    return sky.add(sky.pulse(), snr)


def hum(sky, snr):
    drift = sky.rng.choice((0, sky.rng.uniform(0.2, 8))) * sky.time
    turns = sky.rng.choice((1, 2, 3)) * (sky.phase + sky.advance) + drift + sky.rng.random()
    sky.cube += log_uniform(sky.rng, 0.2, 3) * np.sin(2 * np.pi * turns)
    return sky.add(sky.pulse(), snr)


def curved_track(sky, snr):
    return sky.add(sky.pulse(sky.rng.uniform(2, 6) * sky.width * (2 * sky.time - 1) ** 2), snr)


def wide_pulse(sky, snr):
    sky.period_s = min(sky.period_s, 0.1)
    return sky.add(sky.pulse(width=sky.rng.uniform(0.25, 0.45)), snr)


def many_peaks(sky, snr):
    peaks = sky.rng.integers(3, 10)
    sky.period_s *= peaks
    return sky.add(sky.pulse(width=0.25, peaks=peaks), snr)


def zero_dm_filter(sky, snr):
    sky.period_s = min(sky.period_s, 0.3)
    spectrum = np.fft.rfft(sky.pulse())
    dispersed = np.exp(-2j * np.pi * sky.advance * np.arange(len(spectrum)))
    return sky.add(np.fft.irfft(spectrum * (1 - dispersed.mean(axis=0) / dispersed)), snr)


def undispersed_in_part_of_the_band(sky, snr):
    """Interference, folded at a DM that tilts it by a few widths where it shines."""
    lit = _part(sky.rng, sky.band, sky.rng.uniform(0.25, 0.5))
    sky.dm *= sky.rng.uniform(1.5, 6) * sky.width / np.ptp(sky.advance[lit])
    return sky.add(sky.pulse(-sky.advance) * lit, snr)


def in_one_subband(sky, snr):
    return sky.add(sky.pulse() * (np.arange(len(sky.band)) == sky.any_subband())[:, None], snr)


PART_BAND_PULSARS = (part_of_the_band, two_scintles, steep_spectrum)
HIDDEN_PULSARS = (
    *(noisy_subband, tone_in_a_subband, noisy_subint, broadband_burst, narrowband_burst),
    *(hum, few_subints),
)
UNUSUAL_PULSARS = (curved_track, wide_pulse, many_peaks, zero_dm_filter)
INTERFERENCE = (undispersed_in_part_of_the_band, in_one_subband)


def observations(kind, count, snr_range):
    for seed in range(count):
        sky = Observation.drawn(seed)
        yield kind(sky, log_uniform(sky.rng, *snr_range))


def folded_samples(seed, samples_per_turn, bins, snr=0.0, width=0.2, rows=(16, 8)):
    """Folds white samples as prepfold does, sharing each among the bins that it covers."""
    rng, count = np.random.default_rng(seed), round(40 * samples_per_turn)
    starts = (np.arange(count * rows[0]) / samples_per_turn).reshape(rows[0], count)
    pulse = np.exp(-4 * np.log(2) * (((starts + 0.5 / samples_per_turn) % 1 - 0.5) / width) ** 2)
    pulse -= pulse.mean()
    samples = rng.normal(size=(*rows, count)) + pulse[:, None] * snr / np.sqrt(rows[1] * (pulse**2).sum())
    edges = np.arange(2 * bins + 1) / bins - starts[..., None] % 1
    shares = np.diff(np.clip(edges * samples_per_turn, 0, 1))
    cube = samples @ (shares[..., :bins] + shares[..., bins:])
    return Candidate(cube.sum(axis=1), cube.sum(axis=0), np.linspace(1200, 1500, rows[1]), 0.003, 60.0)
