"""What one candidate of the simulated survey contains."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.simulation import interference
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Fold, Signal, draw_fold
from pulsar_jax.simulation.pulsars import draw_pulsar
from pulsar_jax.simulation.receiver import Receiver, draw_receiver


@dataclasses.dataclass(frozen=True)
class Truth:
    """`snr` is the matched-filter S/N of the signal that the search found, and `width` is in turns."""

    kind: str
    snr: float
    width: float | None = None

    @property
    def label(self) -> int:
        return int(self.kind == "pulsar")


@dataclasses.dataclass(eq=False)
class Scene:
    """Everything in a fold apart from the radiometer noise."""

    fold: Fold
    receiver: Receiver
    signals: list[Signal] = dataclasses.field(default_factory=list)

    def add(self, signal: Signal, snr: float, panel_limit: float = math.inf) -> float:
        """Adds a signal at that S/N, or less if its rows, were they aligned, would pass the limit."""
        signal = self.receiver.observe(signal)
        unit_snr = self.receiver.snr(signal.profile)
        gain = snr / unit_snr
        if panel_limit < math.inf:
            gain = min(
                gain, panel_limit / max(map(self.receiver.snr, (signal.time_phase, signal.freq_phase)))
            )
        self.signals.append(Signal(signal.over_time * (gain * self.receiver.response), signal.over_band))
        return gain * unit_snr


@dataclasses.dataclass(frozen=True, eq=False)
class Simulated:
    candidate: Candidate
    truth: Truth
    cube: Callable[[], np.ndarray]
    """Makes the dedispersed (subints, subbands, bins) cube whose sums are the candidate's panels."""


def simulate(seed: int, index: int, is_pulsar: bool) -> Simulated:
    """One candidate, a pure function of its arguments."""
    dice = Dice(seed, index, is_pulsar)
    fold = draw_fold(dice)
    scene = Scene(fold, draw_receiver(fold, dice))
    if not is_pulsar and dice.chance(0.1):  # nearer than any pulsar
        scene.fold = dataclasses.replace(fold, dm=dice.log_uniform(0.05, 3))
    truth = (_pulsar if is_pulsar else dice.weighted(_IMPOSTORS))(scene, dice)
    _add_background(scene, dice, truth)
    noise = scene.receiver.noise_panels(dice)

    def cube() -> np.ndarray:
        harmonics = scene.receiver.noise_cube(Dice(seed, index, is_pulsar, 1), *noise)
        harmonics += sum(signal.over_time[:, None] * signal.over_band for signal in scene.signals)
        return np.fft.irfft(harmonics, fold.bins)

    candidate = Candidate(
        np.fft.irfft(sum((signal.time_phase for signal in scene.signals), noise[0]), fold.bins),
        np.fft.irfft(sum((signal.freq_phase for signal in scene.signals), noise[1]), fold.bins),
        fold.freqs_mhz,
        fold.period_s,
        scene.fold.dm,
        fold.duration_s,
    )
    return Simulated(candidate, truth, cube)


def _pulsar(scene: Scene, dice: Dice) -> Truth:
    snr = dice.log_uniform(*dice.weighted({(8, 16): 35, (16, 100): 48, (100, 5000): 17}))
    signal, width = draw_pulsar(scene.fold, dice, snr)
    return Truth("pulsar", scene.add(signal, snr), width)


def _noise(scene: Scene, dice: Dice) -> Truth:
    """The best of many trials on noise. Given its S/N, that is noise plus the search's own template."""
    fold, count = scene.fold, dice.weighted({1: 5, 2: 2, 4: 2, 8: 1})
    widths = [dice.log_uniform(1 / fold.bins, max(0.5 / count, 1 / fold.bins))] * count
    pulse = fold.pulse([dice.uniform() for _ in widths], widths, [1.0] * count)
    return Truth("noise", scene.add(fold.steady(pulse), dice.uniform(1.5, 6.5)))


def _narrowband(scene: Scene, dice: Dice) -> Truth:
    signal = interference.draw_narrowband(scene.fold, dice, tuned=True)
    return Truth("narrowband", _add_with_search_bias(scene, dice, signal))


def _broadband(scene: Scene, dice: Dice) -> Truth:
    _choose_dm(scene, dice)
    signal = interference.draw_broadband(scene.fold, dice, tuned=True)
    return Truth("broadband", _add_with_search_bias(scene, dice, signal))


def _aperiodic(scene: Scene, dice: Dice) -> Truth:
    _choose_dm(scene, dice)
    signal = dice.pick((interference.draw_bursts, interference.draw_red_noise))(scene.fold, dice, tuned=True)
    return Truth("aperiodic", _add_with_search_bias(scene, dice, signal))


_IMPOSTORS = {_noise: 28, _narrowband: 24, _broadband: 28, _aperiodic: 20}


def _choose_dm(scene: Scene, dice: Dice) -> None:
    """On undispersed signals a search settles near DM 0, unless it was offered only a range far from it."""
    sweep = dice.log_uniform(*dice.weighted({(1e-4, 0.03): 3, (0.03, 1): 3, (1, 30): 4}))
    if (dm := sweep / scene.fold.sweep_per_dm) < 500 and dice.chance(0.8):
        scene.fold = dataclasses.replace(scene.fold, dm=dm)


def _add_with_search_bias(scene: Scene, dice: Dice, signal: Signal) -> float:
    """The search also gathers whatever noise happens to resemble the interference."""
    snr = scene.add(signal, dice.log_uniform(*dice.weighted({(3, 20): 55, (20, 500): 45})))
    scene.add(scene.fold.steady(signal.profile), dice.uniform(0, 4))
    return snr


_BACKGROUNDS = {
    interference.draw_narrowband: 2,
    interference.draw_broadband: 2,
    interference.draw_bursts: 2,
    interference.draw_red_noise: 4,
}


def _add_background(scene: Scene, dice: Dice, truth: Truth) -> None:
    """Interference that is merely present, under pulsars and impostors alike."""
    for _ in range(dice.weighted({0: 55, 1: 35, 2: 10})):
        signal = dice.weighted(_BACKGROUNDS)(scene.fold, dice, tuned=False)
        # It stays below the candidate in the profile, or the search would have found it instead.
        limit = (truth.snr + 10) * dice.log_uniform(0.7, 6)
        scene.add(signal, truth.snr * dice.log_uniform(0.1, 0.7), panel_limit=limit)
