"""A candidate's four diagnostic plots, as numbers that take under 19 kB of the page."""

import math
import string
from typing import Any

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.dispersion import delay_s
from pulsar_jax.features.dm_search import chi_square_at, dm_grid
from pulsar_jax.features.resampling import averaging_matrix
from pulsar_jax.features.snr import best_boxcar

SHADES = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
"""An image is text, with one of these for each pixel, faintest first."""
CURVE_STEPS = 255

_SHADE_CODES = np.frombuffer(SHADES.encode(), np.uint8)
_MAX_ROWS, _MAX_BINS = 64, 128
_DM_TRIALS = 101
_DM_REACH_WIDTHS, _DM_REACH_TURNS = 20, 3  # of smearing across the band. prepfold reaches three turns.
_CLIPPED_SHARES = (0.01, 0.998)  # so that one burst of interference does not black out the rest


@np.errstate(all="ignore")
def plots_of(candidate: Candidate) -> dict[str, Any]:
    """One turn of each, with the pulse in the middle. None stands for a plot that the file cannot supply."""
    small = _scrunched(candidate)
    snr, width = best_boxcar(small)
    width_bins = round(width * small.bins)
    twice = np.tile(small.profile, 2)
    boxcars = np.convolve(twice, np.ones(width_bins), "valid")[: small.bins]
    phases = np.roll(np.arange(small.bins), (small.bins - width_bins) // 2 - boxcars.argmax())
    # The unit that gives the best boxcar its S/N is the noise in one bin.
    noise = boxcars.max() / math.sqrt(width_bins * (1 - width)) / snr if snr else 1.0
    profile = small.profile[phases] / noise
    plots: dict[str, Any] = dict.fromkeys(("time_phase", "freq_phase", "dm_curve"))
    plots["profile"] = _curve(profile - np.median(profile))
    if len(small.time_phase) > 1:
        plots["time_phase"] = _panel(small.time_phase[:, phases])
        plots["time_phase"] |= {"duration_s": candidate.duration_s, "subints": len(candidate.time_phase)}
    if small.freq_phase is not None and small.freqs_mhz is not None:
        plots["freq_phase"] = _panel(small.freq_phase[:, phases])
        plots["freq_phase"]["freqs_mhz"] = small.freqs_mhz.round(3).tolist()
        plots["dm_curve"] = _dm_curve(small, width, reduced_chi_square=profile.var(ddof=1))
    return plots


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


def _dm_curve(candidate: Candidate, width: float, reduced_chi_square: float) -> dict[str, Any]:
    assert candidate.freqs_mhz is not None and candidate.dm is not None
    dm_per_turn = candidate.period_s / delay_s(1.0, candidate.freqs_mhz).max()
    reach = min(_DM_REACH_WIDTHS * width, _DM_REACH_TURNS) * dm_per_turn
    if reach < candidate.dm < 2 * reach:  # interference peaks at DM 0, so stretch a little to show it
        reach = candidate.dm
    dms = dm_grid(candidate.dm, reach, _DM_TRIALS)
    curve = chi_square_at(candidate, np.append(dms, candidate.dm))
    # At the candidate's own DM, the subbands add up to its profile.
    return _curve(curve[:-1] * reduced_chi_square / curve[-1]) | {"dms": [dms[0], dms[-1]]}


def _curve(values: np.ndarray) -> dict[str, Any]:
    values = np.nan_to_num(values, posinf=0, neginf=0)
    low, high = values.min(), values.max()
    return {
        "range": [float(f"{low:.5g}"), float(f"{high:.5g}")],
        "steps": _steps(values, low, high, CURVE_STEPS).tolist(),
    }


def _panel(panel: np.ndarray) -> dict[str, Any]:
    ordered = np.sort(panel, axis=None)
    low, high = (ordered[int(share * panel.size)] for share in _CLIPPED_SHARES)
    if low == high:  # a fold of few photons
        low, high = ordered[0], ordered[-1]
    return image_of(panel, low, high)


def image_of(values: np.ndarray, low: float, high: float) -> dict[str, Any]:
    shades = _SHADE_CODES[_steps(values, low, high, len(SHADES) - 1)]
    return {"rows": len(values), "shades": shades.tobytes().decode()}


def _steps(values: np.ndarray, low: float, high: float, top: int) -> np.ndarray:
    return np.rint(np.clip((values - low) / (high - low or 1), 0, 1) * top).astype(np.uint8)
