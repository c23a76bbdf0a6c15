"""Terrestrial signals. They are undispersed, so dedispersion tilts and smears them."""

import math

import numpy as np

from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Fold, Signal, make_signal


def draw_narrowband(fold: Fold, dice: Dice, tuned: bool) -> Signal:
    """A periodic signal in a few channels. `tuned` means that the search has lined it up."""
    gain, turns = np.zeros(fold.subbands), -fold.dm * fold.turns_per_dm
    for line in range(dice.weighted({1: 4, 2: 2, 3: 2, 5: 1, 8: 1})):
        start = int(dice.uniform() * fold.subbands)
        rows = slice(start, start + math.ceil(fold.subbands * dice.log_uniform(0.005, 0.1)))
        gain[rows] = dice.log_uniform(0.15, 1) if line else 1
        if tuned and (line < 2 or dice.chance(0.5)):  # some DM brings any two lines into phase
            turns[rows] += 0.03 * dice.normal() - turns[rows].mean()
    return make_signal(*_periodic(fold, dice, tuned), gain, fold.delay(turns))


def draw_broadband(fold: Fold, dice: Dice, tuned: bool) -> Signal:
    """A periodic signal across the band, such as sparks at the mains frequency."""
    return make_signal(*_periodic(fold, dice, tuned), *_undispersed_band(fold, dice))


def draw_bursts(fold: Fold, dice: Dice) -> Signal:
    """Broadband impulses in a few subints, or in all of them."""
    gain = np.exp(dice.uniform(0.5, 2.5) * dice.smooth(fold.subints, dice.log_uniform(0.2, 3)))
    pulse = fold.pulse([0.0], [dice.log_uniform(0.005, 0.3)], [1.0])
    return make_signal(pulse, gain, fold.delay(dice.rng.random(fold.subints)), *_undispersed_band(fold, dice))


def draw_red_noise(fold: Fold, dice: Dice) -> Signal:
    """Fluctuations of gain or sky that the whole band shares."""
    spectrum = np.maximum(fold.harmonics, 1) ** -dice.uniform(0.2, 2)
    gain = np.exp(dice.uniform(0, 1) * dice.smooth(fold.subints, dice.log_uniform(0.2, 8)))
    over_time = dice.complex_normals(fold.subints, len(spectrum))
    return make_signal(spectrum, gain, over_time, *_undispersed_band(fold, dice))


def _periodic(fold: Fold, dice: Dice, tuned: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A man-made waveform, its brightness and its wander in phase."""
    width = dice.log_uniform(0.15, 0.6) if dice.chance(0.55) else dice.log_uniform(0.01, 0.15)
    repeats, phase = dice.weighted({1: 70, 2: 14, 3: 8, 4: 3, 5: 2, 7: 2, 12: 1}), dice.uniform()
    centres = [phase + turn / repeats for turn in range(repeats)]
    heights = [dice.uniform(0.6, 1) for _ in centres]
    for _ in range(dice.weighted({0: 6, 1: 2, 3: 2})):
        centres.append(dice.uniform())
        heights.append(dice.uniform(-0.7, 0.9))
    pulse = fold.pulse(centres, [width / repeats] * len(centres), heights)

    gain = np.exp(
        dice.log_uniform(0.05, 2.5) * dice.smooth(fold.subints, dice.log_uniform(0.3, fold.subints))
    )
    wander = dice.smooth(fold.subints, fold.subints * dice.log_uniform(0.05, 0.6)) * dice.log_uniform(
        0.003, 1
    )
    if tuned:  # the search takes out the period and its derivative where the signal is brightest
        terms = fold.time[:, None] ** np.arange(3) * gain[:, None]
        fit = np.linalg.solve(terms.T @ terms + 1e-6 * (gain @ gain) * np.eye(3), terms.T @ (wander * gain))
        wander -= terms @ fit / gain
    else:
        wander += dice.pick((-1, 1)) * dice.log_uniform(0.5, fold.subints) * fold.time
    return pulse, gain, fold.delay(wander)


def _undispersed_band(fold: Fold, dice: Dice) -> tuple[np.ndarray, np.ndarray]:
    ripple = dice.smooth(fold.subbands, fold.subbands * dice.log_uniform(0.02, 0.5))
    smear = fold.smear(fold.dm * fold.smear_per_dm * dice.pick((1, 1, 1, 0)))
    return np.exp(dice.log_uniform(0.1, 1.5) * ripple), fold.delay(-fold.dm * fold.turns_per_dm) * smear
