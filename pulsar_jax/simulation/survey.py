"""What one candidate of the simulated survey contains."""

import dataclasses
from collections.abc import Callable

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.simulation import interference
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Fold, Signal, draw_fold, make_signal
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

    def add(self, signal: Signal, snr: float, measure: str = "profile") -> float:
        """Adds a signal at an S/N measured in its profile or in one panel. Gives its profile's S/N."""
        signal = self.receiver.observe(signal)
        signal = signal.times(snr / self.receiver.snr(getattr(signal, measure)))
        self.signals.append(signal.times(self.receiver.response))
        return self.receiver.snr(signal.profile)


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
    snr = dice.log_uniform(*dice.weighted({(7, 15): 30, (15, 100): 50, (100, 3000): 20}))
    signal, width = draw_pulsar(scene.fold, dice, snr)
    return Truth("pulsar", scene.add(signal, snr), width)


def _tuned_noise(scene: Scene, dice: Dice) -> Truth:
    """The best of many trials on noise. Given its S/N, that is noise plus the search's own template."""
    fold, count = scene.fold, dice.weighted({1: 5, 2: 2, 4: 2, 8: 1})
    widths = [dice.log_uniform(1 / fold.bins, max(0.5 / count, 1 / fold.bins))] * count
    pulse = fold.pulse([dice.uniform() for _ in widths], widths, [1.0] * count)
    flat_time, flat_band = np.ones(fold.subints), np.ones(fold.subbands)
    signal = make_signal(pulse, flat_time, fold.delay(0 * flat_time), flat_band, fold.delay(0 * flat_band))
    return Truth("noise", scene.add(signal, dice.uniform(2, 6)))


def _narrowband(scene: Scene, dice: Dice) -> Truth:
    signal = interference.draw_narrowband(scene.fold, dice, tuned=True)
    return Truth("narrowband", scene.add(signal, dice.log_uniform(5, 150)))


def _broadband(scene: Scene, dice: Dice) -> Truth:
    snr = dice.log_uniform(6, 300)
    # Mostly the search settles near DM 0. Otherwise it was never offered DM 0.
    sweep = dice.log_uniform(0.002, 0.5) / snr if dice.chance(0.4) else dice.log_uniform(0.1, 10)
    scene.fold = dataclasses.replace(scene.fold, dm=min(sweep / scene.fold.sweep_per_dm, 2000))
    signal = interference.draw_broadband(scene.fold, dice, tuned=True)
    return Truth("broadband", scene.add(signal, snr))


def _aperiodic(scene: Scene, dice: Dice) -> Truth:
    draw = dice.pick((interference.draw_bursts, interference.draw_red_noise))
    return Truth("aperiodic", scene.add(draw(scene.fold, dice), dice.log_uniform(5, 60)))


_IMPOSTORS = {_tuned_noise: 30, _narrowband: 25, _broadband: 30, _aperiodic: 15}


def _add_background(scene: Scene, dice: Dice, truth: Truth) -> None:
    """Interference that is merely present, under pulsars and impostors alike."""
    fold = scene.fold
    for _ in range(dice.weighted({0: 55, 1: 33, 2: 12})):
        signal = dice.pick(
            (
                lambda: interference.draw_narrowband(fold, dice, tuned=False),
                lambda: interference.draw_broadband(fold, dice, tuned=False),
                lambda: interference.draw_bursts(fold, dice),
                lambda: interference.draw_red_noise(fold, dice),
            )
        )()
        # It stays below the candidate in the profile, or the search would have found it instead.
        scene.add(signal, truth.snr * dice.log_uniform(0.05, 0.6))
