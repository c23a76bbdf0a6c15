"""Terrestrial signals. They are undispersed, so dedispersion tilts and smears them.

`tuned` means that the search found this signal, and chose a period and DM to make the most of it.
"""

import math

import numpy as np

from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Emission, Fold, draw_repeats, make_emission


def draw_narrowband(fold: Fold, dice: Dice, tuned: bool) -> list[Emission]:
    """A periodic signal in a few channels."""
    gain, turns = np.zeros(fold.subbands), -fold.dedispersion_turns
    aligned_share = dice.uniform(0.3, 1)
    for line in range(dice.weighted({1: 3, 2: 2, 3: 2, 4: 1.5, 6: 1, 10: 0.5})):
        start = int(dice.uniform() * fold.subbands)
        span = dice.log_uniform(0.005, 0.15) if line < 2 else 0.01
        rows = slice(start, start + math.ceil(fold.subbands * span))
        gain[rows] = dice.log_uniform(0.2, 1) if line else 1
        if tuned and (line < 2 or dice.chance(aligned_share)):  # some DM brings any two lines into phase
            turns[rows] += 0.03 * dice.normal() - turns[start]
    return [make_emission(*_periodic(fold, dice, tuned), gain, fold.delay(turns))]


def draw_broadband(fold: Fold, dice: Dice, tuned: bool) -> list[Emission]:
    """A periodic signal across the band, such as sparks at the mains frequency."""
    return [make_emission(*_periodic(fold, dice, tuned), *_undispersed_band(fold, dice, tuned))]


def draw_bursts(fold: Fold, dice: Dice, tuned: bool) -> list[Emission]:
    """Broadband impulses in a few subints, or in all of them."""
    gain = np.exp(dice.uniform(0.5, 2.5) * dice.smooth(fold.subints, dice.log_uniform(0.2, 3)))
    width, phases = dice.log_uniform(0.005, 0.4), dice.rng.random(fold.subints)
    if tuned:  # a period and its derivative can line up any three
        brightest = np.argsort(gain)[-dice.pick((2, 3, 4)) :]
        phases[brightest] = 0.3 * width * dice.normals(len(brightest))
    pulse = fold.pulse([dice.uniform()], [width], [dice.pick((1.0, 1.0, 1.0, -1.0))])
    return [make_emission(pulse, gain, fold.delay(phases), *_undispersed_band(fold, dice, tuned))]


def draw_stray_pulses(fold: Fold, dice: Dice, tuned: bool) -> list[Emission]:
    """Single pulses of another period, scattered over the turn: sparks, or a bright pulsar's."""
    pulse = fold.pulse([0.0], [dice.log_uniform(0.004, 0.06)], [1.0])
    spread = dice.uniform(0.3, 1.5)
    heights = np.exp(spread * dice.normals(3, fold.subints, 1))
    over_time = np.sum([height * fold.delay(dice.rng.random(fold.subints)) for height in heights], axis=0)
    band_gain, over_band = _undispersed_band(fold, dice, tuned)
    if dice.chance(0.5):
        over_band = fold.delay(dice.log_uniform(0.01, 1) * dice.normal() * fold.dedispersion_turns)
    return [make_emission(pulse, np.ones(fold.subints), over_time, band_gain, over_band)]


def draw_hum(fold: Fold, dice: Dice) -> tuple[Emission, np.ndarray]:
    """A tone across the band, near or on a harmonic of the fold. Also gives the harmonics that it covers."""
    order = dice.weighted({1: 5, 2: 2, 3: 1, 4: 0.5, int(dice.log_uniform(1, 20)): 1.5})
    order = min(order, len(fold.harmonics) - 2)
    tone = (fold.harmonics == order) + dice.pick((0, 0, 0.3)) * (fold.harmonics == 2 * order)
    drift = dice.pick((0, 1)) * dice.log_uniform(0.02, fold.subints) * fold.time
    over_time = fold.delay(dice.uniform() + drift / order)
    gain = np.exp(dice.log_uniform(0.01, 0.5) * dice.normals(fold.subints))
    return make_emission(tone, gain, over_time, *_undispersed_band(fold, dice, tuned=False)), tone > 0


def draw_loud_subbands(fold: Fold, dice: Dice) -> Emission:
    """A transmitter far above the noise in a few subbands."""
    gain = _few_rows(fold.subbands, dice)
    if dice.chance(0.6):
        spectrum, time_gain, over_time = _crackle(fold, dice, fold.subints)
    else:
        spectrum, time_gain, over_time = _periodic(fold, dice, tuned=dice.chance(0.6))
    return make_emission(spectrum, time_gain, over_time, gain, fold.delay(-fold.dedispersion_turns))


def draw_loud_subints(fold: Fold, dice: Dice) -> Emission:
    """A burst far above the noise in a few subints, across the band or in a few subbands."""
    gain, over_time = _few_rows(fold.subints, dice), fold.delay(dice.rng.random(fold.subints))
    if dice.chance(0.4):
        spectrum, band_gain, over_band = _crackle(fold, dice, fold.subbands)
    else:
        spectrum = fold.pulse([0.0], [dice.log_uniform(0.005, 0.5)], [dice.pick((1.0, 1.0, 1.0, -1.0))])
        band_gain, over_band = _undispersed_band(fold, dice, tuned=False)
    if dice.chance(0.3):
        band_gain = _few_rows(fold.subbands, dice)
    return make_emission(spectrum, gain, over_time, band_gain, over_band)


def _few_rows(rows: int, dice: Dice) -> np.ndarray:
    """Gains that are zero in all but an eighth of the rows at most."""
    gain, most = np.zeros(rows), max(1, rows // 8)
    count = 1 if dice.chance(0.5) else math.ceil(dice.uniform() * most)
    first = int(dice.uniform() * (rows - count + 1))
    chosen = first + np.arange(count) if dice.chance(0.5) else dice.rng.choice(rows, count, replace=False)
    gain[chosen] = np.exp(0.7 * dice.normals(count))
    return gain


def _crackle(fold: Fold, dice: Dice, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A white or red spectrum, and each row's brightness and own random harmonics."""
    spectrum = np.maximum(fold.harmonics, 1) ** -dice.pick((0, 0, dice.uniform(0, 2)))
    gain = np.exp(dice.pick((0, dice.uniform(0, 1.5))) * dice.normals(rows))
    return spectrum, gain, dice.complex_normals(rows, len(spectrum))


def draw_red_noise(fold: Fold, dice: Dice, tuned: bool) -> list[Emission]:
    """Fluctuations of gain or sky that the whole band shares."""
    spectrum, gain, over_time = _fluctuations(fold, dice, tuned)
    return [make_emission(spectrum, gain, over_time, *_undispersed_band(fold, dice, tuned))]


def draw_patchy(fold: Fold, dice: Dice, tuned: bool) -> list[Emission]:
    """Fluctuations shared by only part of the band at a time, as from sparks on power lines.

    Every part is then a fresh trial for the search, and what it gathers lies straight across the band,
    under short slanted streaks. The two signals are what survives the sum over the band, and the streaks.
    """
    spectrum, gain, over_time = _fluctuations(fold, dice, tuned)
    band_gain, slant = _undispersed_band(fold, dice, tuned=False)
    share = band_gain**2 / (band_gain @ band_gain)
    coherence = fold.subbands * dice.log_uniform(0.01, 0.4)
    blur = np.exp(-(((np.arange(fold.subbands)[:, None] - np.arange(fold.subbands)) / coherence) ** 2))
    streaks = (band_gain[:, None] * blur).astype(np.complex64) @ dice.complex_normals(*slant.shape) * slant
    streaks *= dice.log_uniform(0.4, 3) * math.sqrt(2) / np.linalg.norm(streaks[:, 1])
    streaks -= share[:, None] * streaks.sum(axis=0)
    flat_time, flat_band = np.ones((fold.subints, 1), np.complex64), np.ones((fold.subbands, 1), np.complex64)
    return [
        make_emission(spectrum, gain, over_time, share, flat_band),
        make_emission(spectrum, gain**2, flat_time, np.ones(fold.subbands), streaks),
    ]


def _fluctuations(fold: Fold, dice: Dice, tuned: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A spectrum, each subint's brightness as a unit vector, and random harmonics for each."""
    spectrum = np.maximum(fold.harmonics, 1) ** -dice.uniform(0, 2.5)
    if dice.chance(0.4):  # a hum near one harmonic of the fold, and its overtones
        hum = dice.pick((1, 1, 1, 2, 3, 4))
        spectrum[hum::hum] += dice.log_uniform(1, 10) * (fold.harmonics[hum::hum] / hum) ** -dice.uniform(
            1, 4
        )
    gain = np.exp(dice.uniform(0, 1.8) * dice.smooth(fold.subints, dice.log_uniform(0.2, 10)))
    gain /= np.linalg.norm(gain)
    over_time = dice.complex_normals(fold.subints, len(spectrum))
    if tuned:  # the best of many trials stands several standard deviations above the rest
        template = fold.pulse([dice.uniform()], [dice.log_uniform(0.02, 0.4)], [1.0]) * spectrum
        template *= dice.uniform(2.5, 8) / np.linalg.norm(template[1:])
        over_time += gain[:, None] * template
    return spectrum, gain, over_time


def _periodic(fold: Fold, dice: Dice, tuned: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A man-made waveform, its brightness and its wander in phase."""
    repeats = draw_repeats(fold, dice, shortest_period_s=0.5e-3)
    # At the highest rates it is mostly the smooth overtone of something slower.
    sharp_chance = 0.4 if fold.period_s / repeats > 0.015 else 0.15
    width = dice.log_uniform(0.01, 0.15) if dice.chance(sharp_chance) else dice.log_uniform(0.15, 0.6)
    centres, heights = [dice.uniform()], [1.0]
    for _ in range(dice.weighted({0: 6, 1: 2, 3: 2})):
        centres.append(dice.uniform())
        heights.append(dice.uniform(-0.7, 0.9))
    pulse = fold.repeated(fold.pulse(centres, [width] * len(centres), heights), repeats)
    if dice.chance(0.3):  # its cycles are not all alike
        pulse += fold.pulse([dice.uniform()], [width / repeats], [dice.uniform(-0.4, 0.4)])

    flicker = dice.smooth(fold.subints, dice.log_uniform(0.3, fold.subints))
    gain = np.exp(dice.log_uniform(0.05, 2.5) * flicker)
    if dice.chance(0.15):  # it is switched on for a while
        gain *= 0.01 + (np.abs(fold.time - dice.uniform(-1, 1)) < dice.log_uniform(0.04, 0.6))
    wander = dice.smooth(fold.subints, fold.subints * dice.log_uniform(0.02, 0.6))
    wander *= dice.log_uniform(0.006, 1.5) / repeats
    if tuned:  # the search takes out the period and its derivative where the signal is brightest
        terms = np.vander(fold.time, 3)
        weighted = terms.T * (gain / gain.max()) ** 2
        wander -= terms @ np.linalg.solve(weighted @ terms + 1e-4 * np.eye(3), weighted @ wander)
    else:
        wander += dice.pick((-1, 1)) * dice.log_uniform(0.5, fold.subints) * fold.time
    return pulse, gain, fold.delay(wander)


def _undispersed_band(fold: Fold, dice: Dice, tuned: bool) -> tuple[np.ndarray, np.ndarray]:
    ripple = dice.smooth(fold.subbands, fold.subbands * dice.log_uniform(0.02, 0.5))
    gain, turns = np.exp(dice.log_uniform(0.1, 1.5) * ripple), -fold.dedispersion_turns
    if dice.chance(0.2):  # a transmitter's allocation
        gain *= dice.stretch(fold.subbands, dice.log_uniform(0.06, 0.6))
    # The search can choose a DM at which neighbouring subbands are whole turns apart, or are the brightest.
    if tuned and fold.dm * fold.sweep_per_dm > 1 and dice.chance(0.4):
        gain *= np.exp(dice.uniform(0, 1.2) * np.cos(2 * np.pi * turns))
    # Dedispersing the channels within a subband smears it, unless each subband is one channel.
    smear = fold.smear(fold.dm * fold.smear_per_dm * dice.pick((1, 1, 1, 0)))
    return gain, fold.delay(turns) * smear
