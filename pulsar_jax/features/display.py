"""The numbers behind a candidate's four diagnostic plots, which are for people and not for networks."""

import dataclasses
import math

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.dispersion import delay_s
from pulsar_jax.features.dm_search import chi_square_at, dm_grid
from pulsar_jax.features.resampling import averaging_matrix
from pulsar_jax.features.snr import best_boxcar

_MAX_ROWS, _MAX_BINS = 64, 128
_DM_TRIALS = 101
_DM_REACH_WIDTHS, _DM_REACH_TURNS = 20, 3  # of smearing across the band. prepfold reaches three turns.
_CLIPPED_SHARES = (0.01, 0.998)  # so that one burst of interference does not black out the rest


@dataclasses.dataclass(frozen=True, eq=False)
class Display:
    """One turn of each plot, with the pulse in the middle. None marks what the file cannot supply.

    Attributes:
        profile: (bins,), in units of the noise in one bin, with its median at 0.
        time_phase: (rows, bins), earliest first.
        freq_phase: (rows, bins), at `freqs_mhz`, which rise and may have gaps.
        dm_curve: the profile's reduced chi-square at each of `dms`.
    """

    profile: np.ndarray
    time_phase: np.ndarray | None
    freq_phase: np.ndarray | None = None
    freqs_mhz: np.ndarray | None = None
    dms: np.ndarray | None = None
    dm_curve: np.ndarray | None = None


@np.errstate(all="ignore")
def display_of(candidate: Candidate) -> Display:
    small = _scrunched(candidate)
    snr, width = best_boxcar(small)
    width_bins = round(width * small.bins)
    twice = np.tile(small.profile, 2)
    boxcars = np.convolve(twice, np.ones(width_bins), "valid")[: small.bins]
    phases = np.roll(np.arange(small.bins), (small.bins - width_bins) // 2 - boxcars.argmax())
    # The unit that gives the best boxcar its S/N is the noise in one bin.
    noise = boxcars.max() / math.sqrt(width_bins * (1 - width)) / snr if snr else 1.0
    profile = small.profile[phases] / noise
    shown_profile = _finite(profile - np.median(profile))
    time_phase = small.time_phase[:, phases] if len(small.time_phase) > 1 else None
    if small.freq_phase is None:
        return Display(shown_profile, time_phase)
    dms, dm_curve = _dm_curve(small, width, reduced_chi_square=profile.var(ddof=1))
    return Display(shown_profile, time_phase, small.freq_phase[:, phases], small.freqs_mhz, dms, dm_curve)


def shade_limits(panel: np.ndarray) -> tuple[float, float]:
    """The values that get the faintest and the strongest shade."""
    ordered = np.sort(panel, axis=None)
    low, high = (ordered[int(share * panel.size)] for share in _CLIPPED_SHARES)
    if low == high:  # a fold of few photons
        return ordered[0], ordered[-1]
    return low, high


def _scrunched(candidate: Candidate) -> Candidate:
    """Averaged down to what a screen shows, with each row's mean taken out."""

    def scrunch(panel: np.ndarray) -> np.ndarray:
        centred = panel - panel.mean(axis=1, keepdims=True)
        return _fewer_rows(_fewer_rows(centred / np.abs(centred).max(), _MAX_ROWS).T, _MAX_BINS).T

    return Candidate(
        scrunch(candidate.time_phase),
        None if candidate.freq_phase is None else scrunch(candidate.freq_phase),
        None if candidate.freqs_mhz is None else _fewer_rows(candidate.freqs_mhz, _MAX_ROWS),
        candidate.period_s,
        candidate.dm,
    )


def _fewer_rows(values: np.ndarray, most: int) -> np.ndarray:
    factor = math.ceil(len(values) / most)
    return values if factor == 1 else averaging_matrix(len(values), math.ceil(len(values) / factor)) @ values


def _dm_curve(candidate: Candidate, width: float, reduced_chi_square: float) -> tuple[np.ndarray, np.ndarray]:
    assert candidate.freqs_mhz is not None and candidate.dm is not None
    dm_per_turn = candidate.period_s / delay_s(1.0, candidate.freqs_mhz).max()
    reach = min(_DM_REACH_WIDTHS * width, _DM_REACH_TURNS) * dm_per_turn
    if reach < candidate.dm < 2 * reach:  # interference peaks at DM 0, so stretch a little to show it
        reach = candidate.dm
    dms = dm_grid(candidate.dm, reach, _DM_TRIALS)
    curve = chi_square_at(candidate, np.append(dms, candidate.dm))
    # At the candidate's own DM, the subbands add up to its profile.
    return dms, _finite(curve[:-1] * reduced_chi_square / curve[-1])


def _finite(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, posinf=0, neginf=0)
