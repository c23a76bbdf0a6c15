"""What is lost when a pipeline stores a candidate as less than a full cube."""

import dataclasses

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.survey import Simulated, Truth

# How much more often than noise each kind reaches a time-series fold. Those pipelines first sift out
# periodic signals that do not peak in DM, and mostly search clusters that are known to hold pulsars.
_AFTER_SIFTING = {"pulsar": 1.7, "narrowband": 0.25, "broadband": 0.4}
_WELL_TUNED_NOISE = 4.5  # S/N


def as_stored(simulated: Simulated, dice: Dice, incomplete_share: float) -> Candidate:
    """Perhaps 8-bit panels; and for about `incomplete_share`, few or no subbands or subints."""
    candidate = simulated.candidate
    if simulated.has_loud_rows:
        return candidate
    if dice.chance(0.1 * incomplete_share):
        return _without_subints(_without_subbands(candidate, dice))
    if dice.chance(0.15 * incomplete_share):
        return _without_subints(candidate)
    if dice.chance(0.5 * incomplete_share * _time_series_odds(simulated.truth)):
        return _without_subbands(candidate, dice)
    if dice.chance(0.25 * incomplete_share):
        return _with_few_rows(candidate, dice)
    if dice.chance(0.8):
        return candidate
    assert candidate.freq_phase is not None
    by_row = dice.chance(0.5)
    time_phase, freq_phase = (
        _eight_bit(candidate.time_phase, by_row),
        _eight_bit(candidate.freq_phase, by_row),
    )
    return dataclasses.replace(candidate, time_phase=time_phase, freq_phase=freq_phase)


def _without_subints(candidate: Candidate) -> Candidate:
    return dataclasses.replace(candidate, time_phase=candidate.profile[None])


def _without_subbands(candidate: Candidate, dice: Dice) -> Candidate:
    dm = candidate.dm if dice.chance(0.85) else None
    return dataclasses.replace(candidate, freq_phase=None, freqs_mhz=None, dm=dm)


def _with_few_rows(candidate: Candidate, dice: Dice) -> Candidate:
    assert candidate.freq_phase is not None and candidate.freqs_mhz is not None
    subbands, subints = dice.pick((2, 3, 4, 4, 4, 6, 8)), dice.pick((2, 4, 8, 64, 64, 64))
    channels = _summed(np.ones(len(candidate.freqs_mhz)), subbands)
    return dataclasses.replace(
        candidate,
        time_phase=_summed(candidate.time_phase, subints),
        freq_phase=_summed(candidate.freq_phase, subbands),
        freqs_mhz=_summed(candidate.freqs_mhz, subbands) / channels,
    )


def _time_series_odds(truth: Truth) -> float:
    # A time series holds the very noise that the search tuned, where a fold of the raw data loses some.
    if truth.kind == "noise" and truth.snr > _WELL_TUNED_NOISE:
        return 4
    return _AFTER_SIFTING.get(truth.kind, 1)


def _summed(rows: np.ndarray, most: int) -> np.ndarray:
    count = min(most, len(rows))
    return np.add.reduceat(rows, np.arange(count) * len(rows) // count)


def _eight_bit(panel: np.ndarray, by_row: bool) -> np.ndarray:
    """A greyscale plot: each row above its own minimum, on one scale or each on its own."""
    raised = panel - panel.min(axis=1, keepdims=True)
    peak = raised.max(axis=1 if by_row else None, keepdims=True)
    return np.round(raised * (255 / np.where(peak > 0, peak, 1)))
