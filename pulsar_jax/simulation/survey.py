"""What one candidate of the simulated survey contains."""

import dataclasses
from collections.abc import Callable

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.simulation import interference
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Emission, draw_fold, draw_repeats
from pulsar_jax.simulation.pulsars import draw_pulsar
from pulsar_jax.simulation.receiver import draw_receiver
from pulsar_jax.simulation.scene import Scene

_FAINTEST_PULSAR = 6.5  # S/N. Below it, noise that a search has tuned looks the same.
_PULSAR_SNRS = {(_FAINTEST_PULSAR, 10): 22, (10, 20): 28, (20, 100): 35, (100, 5000): 15}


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
    has_loud_rows: bool
    """If so, a sum over subints or subbands may hide what the candidate's panels show."""


Source = Callable[[Scene, Dice], Truth]
"""Adds what the search found to a scene, and may change the period and DM of its fold."""


def simulate(seed: int, index: int, is_pulsar: bool) -> Simulated:
    """One candidate, a pure function of its arguments."""
    dice = Dice(seed, index, is_pulsar)
    fold = draw_fold(dice)
    source = _pulsar if is_pulsar else dice.weighted(_IMPOSTORS)
    if source is _noise and dice.chance(0.4):  # most of a search's trials are at short periods
        fold = dataclasses.replace(fold, period_s=dice.log_uniform(0.5e-3, 0.06))
    if source in (_narrowband, _broadband) and fold.period_s > 1 and dice.chance(0.65):
        # Little that is man-made keeps so long a period so well.
        fold = dataclasses.replace(fold, period_s=dice.log_uniform(2e-3, 1))
    if not is_pulsar and dice.chance(0.1):  # nearer than any pulsar
        fold = dataclasses.replace(fold, dm=dice.pick((0.0, 1.0, 1.0)) * dice.log_uniform(0.05, 3))
    return populate(Scene(fold, draw_receiver(fold, dice)), dice, is_pulsar, source)


def populate(scene: Scene, dice: Dice, is_pulsar: bool, source: Source | None = None) -> Simulated:
    """Fills an empty scene with the given source or a drawn one, background interference and noise."""
    truth = (source or (_pulsar if is_pulsar else dice.weighted(_IMPOSTORS)))(scene, dice)
    _add_background(scene, dice, truth)
    has_loud_rows = _add_loud_rows(scene, dice, truth)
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
    return Simulated(candidate, truth, cube, has_loud_rows)


def _pulsar(scene: Scene, dice: Dice) -> Truth:
    snr = dice.log_uniform(*dice.weighted(_PULSAR_SNRS))
    pulsar = draw_pulsar(scene.fold, dice, snr)
    scene.fold = dataclasses.replace(scene.fold, dm=pulsar.found_dm)
    return Truth("pulsar", scene.add([pulsar.signal], snr), pulsar.width)


def _noise(scene: Scene, dice: Dice) -> Truth:
    """The best of many trials on noise. Given its S/N, that is noise plus the search's own template."""
    fold = scene.fold
    if dice.chance(0.6):  # chosen by a boxcar on the profile
        pulse = fold.pulse([dice.uniform()], [dice.log_uniform(1 / fold.bins, 0.5)], [1.0])
    else:  # chosen by summing the power of harmonics, whatever their phases
        summed = fold.harmonics <= dice.pick((1, 2, 4, 8, 16, 32))
        pulse = dice.complex_normals(len(fold.harmonics)) * summed
    if dice.chance(0.1):
        pulse = fold.repeated(pulse, draw_repeats(fold, dice, shortest_period_s=0.5e-3))
    snr = dice.uniform(*dice.weighted({(1, 4.5): 80, (4.5, 6): 20}))
    return Truth("noise", scene.add([fold.steady(pulse)], snr))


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
        sign = dice.weighted({1: 70, 0: 25, -1: 5}) if sweep < 0.1 else 1
        scene.fold = dataclasses.replace(scene.fold, dm=sign * dm)


def _add_with_search_bias(scene: Scene, dice: Dice, signals: list[Emission]) -> float:
    """The search also gathers whatever noise happens to resemble the interference."""
    snr = scene.add(signals, dice.log_uniform(*dice.weighted({(3, 20): 55, (20, 500): 45})))
    scene.add([scene.fold.steady(signals[0].profile)], dice.uniform(0, 3))
    return snr


_BACKGROUNDS = {
    interference.draw_narrowband: 2,
    interference.draw_broadband: 2,
    interference.draw_bursts: 2,
    interference.draw_red_noise: 2,
    interference.draw_patchy: 3,
    interference.draw_stray_pulses: 3,
}


def _add_background(scene: Scene, dice: Dice, truth: Truth) -> None:
    """Interference that is merely present, under pulsars and impostors alike."""
    # It must not outshine or drown the candidate, or the search would not have found that.
    snr = truth.snr if truth.snr > _FAINTEST_PULSAR else dice.log_uniform(_FAINTEST_PULSAR, 25)
    headroom = 0.64 * ((snr / _FAINTEST_PULSAR) ** 2 - 0.5) ** 0.4
    for _ in range(dice.weighted({0: 55, 1: 35, 2: 10})):
        signals = dice.weighted(_BACKGROUNDS)(scene.fold, dice, tuned=False)
        scene.add_beneath(signals, snr * dice.log_uniform(0.1, 0.8), headroom * dice.log_uniform(0.15, 1))
    if dice.chance(0.07):
        _add_hum(scene, dice, snr)


def _add_hum(scene: Scene, dice: Dice, snr: float) -> None:
    """It may be far stronger than the candidate, so long as that has enough in other harmonics."""
    hum, covered = interference.draw_hum(scene.fold, dice)
    profile = scene.signals[0].profile
    clear_share = scene.receiver.snr(profile * ~covered) / scene.receiver.snr(profile)
    if clear_share * snr > 1.3 * _FAINTEST_PULSAR:
        scene.add_in_every_row(hum, snr * dice.log_uniform(0.5, 20))


def _add_loud_rows(scene: Scene, dice: Dice, truth: Truth) -> bool:
    """A person looks past a few loud rows, however loud they are."""
    # A pulsar gets them more often: where they leave little evidence, a miss is the worse mistake.
    if min(scene.fold.subints, scene.fold.subbands) < 8 or not dice.chance(0.18 if truth.label else 0.12):
        return False
    draw = dice.pick((interference.draw_loud_subbands, interference.draw_loud_subints))
    loud = draw(scene.fold, dice)
    if scene.share_hidden_by(loud) > 0.3:
        return False
    scene.add([loud], dice.log_uniform(5, 3000))
    return True
