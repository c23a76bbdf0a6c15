"""What is lost when a pipeline stores a candidate as less than a full cube."""

import dataclasses

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.survey import Simulated

# How much more often than noise each kind reaches a time-series fold. Those pipelines first sift out
# periodic signals that do not peak in DM, and mostly search clusters that are known to hold pulsars.
_AFTER_SIFTING = {"pulsar": 1.7, "narrowband": 0.2, "broadband": 0.4}


def as_stored(simulated: Simulated, dice: Dice, incomplete_share: float) -> Candidate:
    """Perhaps 8-bit panels; and for about `incomplete_share`, no subbands or a single subint."""
    candidate = simulated.candidate
    time_phase, freq_phase = candidate.time_phase, candidate.freq_phase
    assert freq_phase is not None
    if dice.chance(0.35 * incomplete_share):
        return dataclasses.replace(candidate, time_phase=candidate.profile[None])
    if dice.chance(0.65 * incomplete_share * _AFTER_SIFTING.get(simulated.truth.kind, 1)):
        time_phase = time_phase if dice.chance(0.93) else candidate.profile[None]
        dm = candidate.dm if dice.chance(0.8) else None
        return dataclasses.replace(candidate, time_phase=time_phase, freq_phase=None, freqs_mhz=None, dm=dm)
    if dice.chance(0.75):
        return candidate
    by_row = dice.chance(0.5)
    return dataclasses.replace(
        candidate, time_phase=_eight_bit(time_phase, by_row), freq_phase=_eight_bit(freq_phase, by_row)
    )


def _eight_bit(panel: np.ndarray, by_row: bool) -> np.ndarray:
    """A greyscale plot: each row above its own minimum, on one scale or each on its own."""
    raised = panel - panel.min(axis=1, keepdims=True)
    peak = raised.max(axis=1 if by_row else None, keepdims=True)
    return np.round(raised * (255 / np.where(peak > 0, peak, 1)))
