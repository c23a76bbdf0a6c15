"""What one candidate of the simulated survey contains."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.simulation import interference
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Signal, draw_fold
from pulsar_jax.simulation.pulsars import draw_pulsar
from pulsar_jax.simulation.receiver import draw_receiver
from pulsar_jax.simulation.scene import Scene

_FAINTEST_PULSAR = 8.0  # S/N. Below it, noise that a search has tuned looks the same.


@dataclasses.dataclass(frozen=True)
class Truth:
    """`snr` is the matched-filter S/N of the signal that the search found, and `width` is in turns."""

    kind: str
    snr: float
    width: float | None = None

    @property
    def label(self) -> int:
        return int(self.kind == "pulsar")


@dataclasses.dataclass(frozen=True, eq=False)
class Simulated:
    candidate: Candidate
    truth: Truth
    cube: Callable[[], np.ndarray]
    """Makes the dedispersed (subints, subbands, bins) cube whose sums are the candidate's panels."""


Source = Callable[[Scene, Dice], Truth]
"""Adds what the search found to a scene, and may change the period and DM of its fold."""


def simulate(seed: int, index: int, is_pulsar: bool) -> Simulated:
    """One candidate, a pure function of its arguments."""
    dice = Dice(seed, index, is_pulsar)
    fold = draw_fold(dice)
    scene = Scene(fold, draw_receiver(fold, dice))
    if not is_pulsar and dice.chance(0.1):  # nearer than any pulsar
        scene.fold = dataclasses.replace(fold, dm=dice.log_uniform(0.05, 3))
    return populate(scene, dice, is_pulsar)


def populate(scene: Scene, dice: Dice, is_pulsar: bool, source: Source | None = None) -> Simulated:
    """Fills an empty scene with the given source or a drawn one, background interference and noise."""
    truth = (source or (_pulsar if is_pulsar else dice.weighted(_IMPOSTORS)))(scene, dice)
    _add_background(scene, dice, truth)
    fold, noise, cube_seed = scene.fold, scene.receiver.noise_panels(dice), int(dice.rng.integers(2**62))

    def cube() -> np.ndarray:
        harmonics = scene.receiver.noise_cube(Dice(cube_seed), *noise)
        harmonics += sum(signal.over_time[:, None] * signal.over_band for signal in scene.signals)
        return np.fft.irfft(harmonics, fold.bins)

    candidate = Candidate(
        np.fft.irfft(sum((signal.time_phase for signal in scene.signals), noise[0]), fold.bins),
        np.fft.irfft(sum((signal.freq_phase for signal in scene.signals), noise[1]), fold.bins),
        fold.freqs_mhz,
        fold.period_s,
        fold.dm,
        fold.duration_s,
    )
    return Simulated(candidate, truth, cube)


def _pulsar(scene: Scene, dice: Dice) -> Truth:
    snr = dice.log_uniform(*dice.weighted({(_FAINTEST_PULSAR, 16): 32, (16, 100): 48, (100, 5000): 17}))
    signal, width = draw_pulsar(scene.fold, dice, snr)
    return Truth("pulsar", scene.add([signal], snr), width)


def _noise(scene: Scene, dice: Dice) -> Truth:
    """The best of many trials on noise. Given its S/N, that is noise plus the search's own template."""
    fold = scene.fold
    if dice.chance(0.6):  # chosen by a boxcar on the profile
        pulse = fold.pulse([dice.uniform()], [dice.log_uniform(1 / fold.bins, 0.5)], [1.0])
    else:  # chosen by summing the power of harmonics, whatever their phases
        pulse = dice.complex_normals(len(fold.harmonics)) * (fold.harmonics <= dice.pick((2, 4, 8, 16, 32)))
    return Truth("noise", scene.add([fold.steady(pulse)], dice.uniform(2, 7)))


def _narrowband(scene: Scene, dice: Dice) -> Truth:
    signals = interference.draw_narrowband(scene.fold, dice, tuned=True)
    return Truth("narrowband", _add_with_search_bias(scene, dice, signals))


def _broadband(scene: Scene, dice: Dice) -> Truth:
    _choose_dm(scene, dice)
    signals = interference.draw_broadband(scene.fold, dice, tuned=True)
    return Truth("broadband", _add_with_search_bias(scene, dice, signals))


def _aperiodic(scene: Scene, dice: Dice) -> Truth:
    if dice.chance(0.35):  # red noise is strongest at long periods, where it passes for a high DM
        scene.fold = dataclasses.replace(scene.fold, period_s=dice.log_uniform(0.3, 10))
    if dice.chance(0.7):
        _choose_dm(scene, dice)
    draw = dice.weighted(
        {interference.draw_bursts: 1, interference.draw_red_noise: 1, interference.draw_patchy: 2}
    )
    signals = draw(scene.fold, dice, tuned=True)
    return Truth("aperiodic", _add_with_search_bias(scene, dice, signals))


_IMPOSTORS = {_noise: 25, _narrowband: 23, _broadband: 22, _aperiodic: 30}


def _choose_dm(scene: Scene, dice: Dice) -> None:
    """On undispersed signals a search settles near DM 0, unless it was offered only a range far from it."""
    sweep = dice.log_uniform(*dice.weighted({(1e-4, 0.03): 3, (0.03, 1): 3, (1, 30): 4}))
    if (dm := sweep / scene.fold.sweep_per_dm) < 500 and dice.chance(0.8):
        scene.fold = dataclasses.replace(scene.fold, dm=dm)


def _add_with_search_bias(scene: Scene, dice: Dice, signals: list[Signal]) -> float:
    """The search also gathers whatever noise happens to resemble the interference."""
    snr = scene.add(signals, dice.log_uniform(*dice.weighted({(3, 20): 55, (20, 500): 45})))
    scene.add([scene.fold.steady(signals[0].profile)], dice.uniform(0, 4))
    return snr


_BACKGROUNDS = {
    interference.draw_narrowband: 2,
    interference.draw_broadband: 2,
    interference.draw_bursts: 2,
    interference.draw_red_noise: 2,
    interference.draw_patchy: 3,
}


def _add_background(scene: Scene, dice: Dice, truth: Truth) -> None:
    """Interference that is merely present, under pulsars and impostors alike."""
    # It must not outshine or drown the candidate, or the search would not have found that.
    snr = truth.snr if truth.snr > _FAINTEST_PULSAR else dice.log_uniform(_FAINTEST_PULSAR, 25)
    headroom = math.sqrt((snr / _FAINTEST_PULSAR) ** 2 - 0.8)
    for _ in range(dice.weighted({0: 55, 1: 35, 2: 10})):
        signals = dice.weighted(_BACKGROUNDS)(scene.fold, dice, tuned=False)
        scene.add_beneath(signals, snr * dice.log_uniform(0.15, 1), headroom * dice.log_uniform(0.15, 1))
