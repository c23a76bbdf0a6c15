"""Everything in a fold apart from the radiometer noise, each at a chosen strength."""

import dataclasses
import math

import numpy as np

from pulsar_jax.simulation.fold import Emission, Fold
from pulsar_jax.simulation.receiver import Receiver


@dataclasses.dataclass(eq=False)
class Scene:
    """The first signal is the one that the search found."""

    fold: Fold
    receiver: Receiver
    signals: list[Emission] = dataclasses.field(default_factory=list)

    def add(self, signals: list[Emission], snr: float) -> float:
        """Adds a source, made of one or more signals, with that S/N in the profile."""
        signals = [self.receiver.observe(signal) for signal in signals]
        self._append(signals, snr / self._snr(signals))
        return snr

    def add_in_every_row(self, signal: Emission, snr: float) -> None:
        """Adds a signal that would have that S/N if its subints and subbands were all in phase."""
        signal = self.receiver.observe(signal)
        in_phase = Emission(np.abs(signal.over_time), np.abs(signal.over_band))
        self._append([signal], snr / self._snr([in_phase]))

    def add_beneath(self, signals: list[Emission], snr: float, confusion: float) -> None:
        """Adds as much of a source as stays within both limits.

        Args:
            signals: the source.
            snr: its greatest S/N in the profile.
            confusion: the most noise, in units of the radiometer's, that its typical subint may add
                to a filter matched to the first signal. Subbands, and the worst subints, may add more.
        """
        signals = [self.receiver.observe(signal) for signal in signals]
        weights = self.receiver.power(self.signals[0].profile)
        weights /= 2 * weights.sum() + 1e-12

        def scatter(panel: np.ndarray) -> float:
            rows = np.sort(self.receiver.power(panel) @ weights)
            return math.sqrt(max(len(rows) * rows[len(rows) // 2], rows.sum() / 5)) + 1e-12

        in_time = scatter(sum((signal.time_phase for signal in signals[1:]), signals[0].time_phase))
        in_band = scatter(sum((signal.freq_phase for signal in signals[1:]), signals[0].freq_phase))
        self._append(signals, min(snr / self._snr(signals), confusion / max(in_time, in_band / 3)))

    def share_hidden_by(self, loud: Emission) -> float:
        """How much of the first signal lies in another's rows, in the panel where that is least."""
        shares = []
        for name in ("over_time", "over_band"):
            brightness = np.abs(getattr(self.signals[0], name)).max(axis=1)
            shares.append(brightness @ getattr(loud, name).any(axis=1) / (brightness.sum() + 1e-12))
        return min(shares)

    def _snr(self, signals: list[Emission]) -> float:
        return self.receiver.snr(sum((signal.profile for signal in signals[1:]), signals[0].profile))

    def _append(self, signals: list[Emission], gain: float) -> None:
        response = gain * self.receiver.response
        self.signals += [Emission(signal.over_time * response, signal.over_band) for signal in signals]
