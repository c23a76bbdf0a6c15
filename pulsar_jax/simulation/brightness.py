"""How a pulsar's brightness varies over an observation and across the band."""

import math

import numpy as np

from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Fold


def draw_light_curve(fold: Fold, dice: Dice) -> np.ndarray:
    pulses = fold.duration_s / fold.subints / fold.period_s
    spread = min(0.9, dice.log_uniform(0.5, 3) / math.sqrt(pulses) + dice.uniform(0, 0.15))
    gain = np.exp(spread * dice.normals(fold.subints))
    if dice.chance(0.3):  # scintillation
        flicker = dice.smooth(fold.subints, fold.subints * dice.uniform(0.1, 0.5))
        gain *= np.exp(dice.uniform(0.1, 0.9) * flicker)
    if dice.chance(0.08):  # drifting through the beam
        gain *= np.exp(-(((fold.time - dice.uniform(-1, 1)) / dice.uniform(0.4, 1.5)) ** 2))
    if fold.subints >= 8 and dice.chance(0.18):  # nulls, an eclipse, or a short spell of activity
        gain *= _spells(fold.subints, dice)
    return gain


def _spells(subints: int, dice: Dice) -> np.ndarray:
    share = max(dice.log_uniform(0.06, 0.9), 2 / subints)
    if dice.chance(0.4):
        return dice.stretch(subints, share)
    state = dice.smooth(subints, dice.log_uniform(0.3, subints / 5))
    return state >= np.sort(state)[-math.ceil(share * subints)]


def draw_spectrum(fold: Fold, dice: Dice, scattering_s: float) -> np.ndarray:
    index = dice.uniform(-4.5, -2.5) if dice.chance(0.08) else -1.2 + 1.3 * dice.normal()
    gain = (fold.freqs_mhz / fold.centre_mhz) ** index
    gain *= np.exp(dice.uniform(0, 0.15) * dice.normals(fold.subbands))
    kind = dice.weighted({"usual": 70, "deep scintles": 14, "part of the band": 9, "few scintles": 7})
    if kind == "part of the band":
        return gain * (dice.stretch(fold.subbands, dice.uniform(0.15, 0.6)) + 1e-3)
    if kind == "few scintles":
        return gain * _few_scintles(fold.subbands, dice)
    if kind == "deep scintles":
        return gain * _intensity(fold.subbands, dice, fold.subbands * dice.log_uniform(0.03, 0.4)) ** 1.3
    # Scintles are wide only for nearby pulsars at high frequencies: bandwidth = 1.16 / (2 pi tau).
    scintle_mhz = 1.16e-6 / (2 * np.pi * scattering_s * 10 ** (0.6 * dice.normal()))
    scintle = min(scintle_mhz / (fold.freqs_mhz[1] - fold.freqs_mhz[0]), fold.subbands / 2)
    depth = dice.uniform(0.4, 1) * min(1.0, math.sqrt(scintle))
    return gain * (1 + depth * (_intensity(fold.subbands, dice, scintle) - 1))


def _intensity(subbands: int, dice: Dice, scintle: float) -> np.ndarray:
    """Exponentially distributed about 1, as strong scintillation is."""
    return (dice.smooth(subbands, scintle) ** 2 + dice.smooth(subbands, scintle) ** 2) / 2


def _few_scintles(subbands: int, dice: Dice) -> np.ndarray:
    count = dice.pick((1, 2, 2, 2, 3, 4))
    sigma = max(dice.log_uniform(0.04 if count == 1 else 0.012, 0.09) * subbands, 0.6)
    centres = dice.rng.random((count, 1)) * (subbands - 1)
    heights = dice.rng.uniform(0.4, 1, count)
    floor = dice.pick((1e-3, dice.log_uniform(0.005, 0.1)))
    return heights @ np.exp(-0.5 * ((np.arange(subbands) - centres) / sigma) ** 2) + floor
