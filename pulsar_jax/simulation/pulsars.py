"""Pulsars as a search folds them."""

import math

import numpy as np

from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Fold, Signal, make_signal


def draw_pulsar(fold: Fold, dice: Dice, snr: float) -> tuple[Signal, float]:
    """A pulsar at any scale, and its main component's width in turns."""
    pulse, width = _pulse(fold, dice)
    tails = _scattering_turns(fold, dice)
    seen_width = max(width, 1 / fold.bins) + tails[fold.subbands // 2]
    # A search finds the period and DM to within about the width over the S/N. Some folds are never refined.
    refined = dice.chance(0.7)
    error = seen_width * (min(0.5, 3 / snr + 0.03) if refined else dice.log_uniform(0.2, 1.5))
    drift = error * (dice.normal() * fold.time + 0.5 * dice.normal() * fold.time**2) / 3
    if dice.chance(0.1):  # an orbit that the search did not follow
        drift += width * dice.log_uniform(0.3, 2.5) * dice.pick((-1, 1)) * fold.time ** dice.pick((2, 2, 3))
    if dice.chance(0.3):  # pulse-to-pulse jitter
        drift += width * dice.uniform(0, 0.2) * dice.normals(fold.subints)
    # Scattering delays the bottom of the band, which a search takes for extra dispersion.
    wrong_sweep = error * dice.normal() - dice.uniform(0, 0.8) * (tails[0] - tails[-1])
    dm_error = min(max(wrong_sweep / fold.sweep_per_dm, -0.25 * fold.dm), 0.25 * fold.dm)
    over_band = fold.delay(dm_error * fold.turns_per_dm) * fold.scatter(tails)
    over_band *= fold.smear(np.minimum(fold.dm * fold.smear_per_dm / dice.log_uniform(16, 256), 0.25))
    signal = make_signal(pulse, _light_curve(fold, dice), fold.delay(drift), _spectrum(fold, dice), over_band)
    if fold.dm * fold.sweep_per_dm > 2 * seen_width and dice.chance(0.12):
        signal = _without_zero_dm(signal, fold)
    return signal, width


def _without_zero_dm(signal: Signal, fold: Fold) -> Signal:
    """Subtracting the band's mean from each sample, or coarse digitising, leaves a slanted shadow."""
    dispersion = fold.delay(fold.dm * fold.turns_per_dm)
    smear = fold.smear(fold.dm * fold.smear_per_dm)
    mean = (signal.over_band * dispersion * smear).mean(axis=0)
    return Signal(signal.over_time, signal.over_band - mean * dispersion.conj() * smear)


def scattering_time_s(dm: float, freqs_mhz: np.ndarray) -> np.ndarray:
    """The typical pulse broadening of Bhat et al. (2004)."""
    log_dm = math.log10(dm)
    return 1e-3 * 10 ** (-6.46 + 0.154 * log_dm + 1.07 * log_dm**2) * (freqs_mhz / 1000) ** -3.86


def _pulse(fold: Fold, dice: Dice) -> tuple[np.ndarray, float]:
    typical = min(0.11, 0.024 * fold.period_s**-0.3)
    width = min(0.4, typical * math.exp(0.65 * dice.normal()))
    centres, widths, heights = [dice.uniform()], [width], [1.0]
    for _ in range(dice.weighted({0: 5, 1: 3, 2: 1.5, 3: 0.5})):
        centres.append(centres[0] + 1.2 * width * dice.normal())
        widths.append(min(0.4, width * dice.log_uniform(0.4, 2)))
        heights.append(dice.log_uniform(0.1, 1))
    if dice.chance(0.35 if fold.period_s < 0.03 else 0.06):  # an interpulse
        centres.append(centres[0] + 0.5 + 0.08 * dice.normal())
        widths.append(min(0.3, width * dice.log_uniform(0.5, 2)))
        heights.append(dice.log_uniform(0.05, 1))
    # Folded at a multiple of the period it repeats; at a fraction, it is that much wider.
    repeats = dice.weighted({1: 90, 2: 6, 3: 3, 4: 1}) if fold.bins >= 32 else 1
    stretch = min(dice.weighted({1: 88, 2: 6, 3: 3, 5: 2, 8: 1}), max(1, 0.3 / width)) / repeats
    centres = [centre * stretch + turn / repeats for turn in range(repeats) for centre in centres]
    widths = [min(0.5, each * stretch) for each in widths] * repeats
    return fold.pulse(centres, widths, heights * repeats), width * stretch


def _scattering_turns(fold: Fold, dice: Dice) -> np.ndarray:
    turns = scattering_time_s(fold.dm, fold.freqs_mhz) * 10 ** (0.6 * dice.normal()) / fold.period_s
    # With a tail much longer than this, the search would not have found it.
    return turns * min(1.0, dice.log_uniform(0.02, 0.25) / turns[fold.subbands // 2])


def _light_curve(fold: Fold, dice: Dice) -> np.ndarray:
    pulses = fold.duration_s / fold.subints / fold.period_s
    spread = min(0.9, dice.log_uniform(0.5, 3) / math.sqrt(pulses) + dice.uniform(0, 0.15))
    gain = np.exp(spread * dice.normals(fold.subints))
    if dice.chance(0.3):  # scintillation
        gain *= np.exp(
            dice.uniform(0.1, 0.7) * dice.smooth(fold.subints, fold.subints * dice.uniform(0.1, 0.5))
        )
    if fold.subints >= 8 and dice.chance(0.1):  # nulls or an eclipse
        state = dice.smooth(fold.subints, dice.log_uniform(0.3, fold.subints / 5))
        gain *= state >= np.sort(state)[int(dice.uniform(0.1, 0.65) * fold.subints)]
    if dice.chance(0.08):  # drifting through the beam
        gain *= np.exp(-(((fold.time - dice.uniform(-1, 1)) / dice.uniform(0.5, 1.5)) ** 2))
    return gain


def _spectrum(fold: Fold, dice: Dice) -> np.ndarray:
    gain = (fold.freqs_mhz / fold.centre_mhz) ** (-1.2 + 1.5 * dice.normal())
    # Scintles are wide only for nearby pulsars at high frequencies: bandwidth = 1.16 / (2 pi tau).
    tau_s = float(scattering_time_s(fold.dm, np.array(fold.centre_mhz))) * 10 ** (0.6 * dice.normal())
    scintle = 1.16e-6 / (2 * np.pi * tau_s) / (fold.freqs_mhz[1] - fold.freqs_mhz[0])
    scintle = min(scintle, fold.subbands / 2)
    intensity = (dice.smooth(fold.subbands, scintle) ** 2 + dice.smooth(fold.subbands, scintle) ** 2) / 2
    depth = dice.uniform(0.4, 1) * min(1.0, math.sqrt(scintle))
    return gain * (1 + depth * (intensity - 1)) * np.exp(dice.uniform(0, 0.15) * dice.normals(fold.subbands))
