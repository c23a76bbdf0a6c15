"""Pulsars as a search folds them."""

import dataclasses
import math

import numpy as np

from pulsar_jax.simulation.brightness import draw_light_curve, draw_spectrum
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Emission, Fold, draw_repeats, make_emission


@dataclasses.dataclass(frozen=True)
class Pulsar:
    """A signal at any scale, its main component's width in turns, and the DM that the search gave it."""

    signal: Emission
    width: float
    found_dm: float


def draw_pulsar(fold: Fold, dice: Dice, snr: float) -> Pulsar:
    """The fold's DM is the pulsar's true one."""
    repeats = draw_repeats(fold, dice, shortest_period_s=1.3e-3)
    pulse, width = _pulse(fold, dice, repeats)
    tails = _scattering_turns(fold, dice, repeats)
    seen_width = max(width, 1 / fold.bins) + tails[fold.subbands // 2]
    # A search finds the period and DM to within about the width over the S/N. Some folds are never refined.
    error = min(seen_width, 0.15 / repeats) * (
        min(0.5, 3 / snr + 0.03) if dice.chance(0.75) else dice.log_uniform(0.2, 1.5)
    )
    spectrum = draw_spectrum(fold, dice, float(scattering_time_s(fold.dm, np.array(fold.centre_mhz))))
    found = dataclasses.replace(fold, dm=_found_dm(fold, dice, error, seen_width, tails))

    over_band = fold.delay(fold.dm * fold.turns_per_dm - found.dedispersion_turns) * fold.scatter(tails)
    channel_smear = fold.dm * fold.smear_per_dm / dice.log_uniform(16, 256)
    over_band *= fold.smear(np.minimum(channel_smear, 0.25 / repeats))
    over_time = fold.delay(_track(fold, dice, error, width, repeats))
    signal = make_emission(pulse, draw_light_curve(fold, dice), over_time, spectrum, over_band)
    if fold.dm * fold.sweep_per_dm > 0.7 * seen_width and dice.chance(0.15):
        signal = _without_zero_dm(signal, found)
    return Pulsar(signal, width, found.dm)


def _found_dm(fold: Fold, dice: Dice, error: float, width: float, tails: np.ndarray) -> float:
    """Where the band can hardly tell one DM from another, a search may report any of them, or 0."""
    sweep = fold.dm * fold.sweep_per_dm
    if sweep < max(0.7 * width, 1.5 / fold.bins) and dice.chance(0.25):
        return 0.0
    # Scattering delays the bottom of the band, which a search takes for extra dispersion.
    wrong_sweep = error * dice.normal() + dice.uniform(0, 0.8) * (tails[0] - tails[-1])
    wrong_sweep += fold.shifts_whole_bins * dice.uniform(-0.7, 0.7) / fold.bins
    most = max(0.25 * sweep, 0.7 * width) if dice.chance(0.6) else 0.25 * sweep
    dm = fold.dm + min(max(wrong_sweep, -most), most, 2000 * fold.sweep_per_dm) / fold.sweep_per_dm
    return max(dm, -500 if dice.chance(0.2) else 0.0)


def _track(fold: Fold, dice: Dice, error: float, width: float, repeats: int) -> np.ndarray:
    """The pulse's phase in each subint."""
    track = error * (dice.normal() * fold.time + 0.5 * dice.normal() * fold.time**2) / 3
    if dice.chance(0.22 if fold.period_s < 0.05 else 0.05):  # an orbit that the search did not follow
        orbit = np.cos(np.pi * dice.log_uniform(0.3, 2) * fold.time + dice.uniform(0, 2 * np.pi))
        curve = dice.pick((fold.time**2, fold.time**2, fold.time**3, orbit))
        track += min(width * dice.log_uniform(0.3, 7), 0.5 / repeats) * dice.pick((-1, 1)) * curve
    if dice.chance(0.3):  # pulse-to-pulse jitter
        track += width * dice.uniform(0, 0.25) * dice.normals(fold.subints)
    return track


def _without_zero_dm(signal: Emission, fold: Fold) -> Emission:
    """Subtracting the band's mean from each sample, or coarse digitising, leaves a slanted shadow."""
    dispersion = fold.delay(fold.dedispersion_turns)
    smear = fold.smear(fold.dm * fold.smear_per_dm)
    mean = (signal.over_band * dispersion * smear).mean(axis=0)
    return Emission(signal.over_time, signal.over_band - mean * dispersion.conj() * smear)


def scattering_time_s(dm: float, freqs_mhz: np.ndarray) -> np.ndarray:
    """The typical pulse broadening of Bhat et al. (2004)."""
    log_dm = math.log10(dm)
    return 1e-3 * 10 ** (-6.46 + 0.154 * log_dm + 1.07 * log_dm**2) * (freqs_mhz / 1000) ** -3.86


def _pulse(fold: Fold, dice: Dice, repeats: int) -> tuple[np.ndarray, float]:
    period_s = fold.period_s / repeats
    typical = min(0.11, 0.026 * period_s**-0.3)
    width = min(0.45, typical * math.exp(0.65 * dice.normal()))
    if dice.chance(0.1):  # far from the trend, either way
        width = dice.log_uniform(0.15 * typical, 0.35 * typical**0.25)
    centres, widths, heights = [dice.uniform()], [width], [1.0]
    for _ in range(dice.weighted({0: 5, 1: 3, 2: 1.5, 3: 0.5})):
        centres.append(centres[0] + 1.2 * width * dice.normal())
        widths.append(width * dice.log_uniform(0.4, 2))
        heights.append(dice.log_uniform(0.1, 1))
    if dice.chance(0.35 if period_s < 0.03 else 0.06):  # an interpulse
        centres.append(centres[0] + 0.5 + 0.08 * dice.normal())
        widths.append(width * dice.log_uniform(0.5, 2))
        heights.append(dice.log_uniform(0.05, 1))
    if period_s < 0.03 and dice.chance(0.15):  # recycled pulsars may shine all round the turn
        for _ in range(dice.pick((1, 2, 3))):
            centres.append(dice.uniform())
            widths.append(width * dice.log_uniform(0.5, 2))
            heights.append(dice.log_uniform(0.05, 0.7))
    # Folded at a fraction of its period it is that much wider, and in the end a sine wave.
    stretch = int(dice.log_uniform(2, 30)) if dice.chance(0.2 if repeats == 1 else 0.6) else 1
    stretch = min(stretch, math.ceil(0.6 / width))
    centres = [centre * stretch for centre in centres]
    widths = [min(0.7, each * stretch) for each in widths]
    return fold.repeated(fold.pulse(centres, widths, heights), repeats), widths[0] / repeats


def _scattering_turns(fold: Fold, dice: Dice, repeats: int) -> np.ndarray:
    turns = scattering_time_s(fold.dm, fold.freqs_mhz) * 10 ** (0.6 * dice.normal()) / fold.period_s
    # With a tail much longer than this, the search would not have found it.
    return turns * min(1.0, dice.log_uniform(0.02, 0.3) / repeats / turns[fold.subbands // 2])
