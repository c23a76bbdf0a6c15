"""The `sgan` recipe: the feature extractor of PICS (Zhu et al. 2014), value for value.

Its resampling is linear apart from a fill value, so it is a pair of cached matrices for each shape.
"""

import functools
from collections.abc import Sequence

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.features.dm_search import chi_square_curve
from pulsar_jax.features.resampling import cubic_spline_matrix

SHAPES = {"pulse_profile": (64,), "dm_curve": (60,), "time_phase": (48, 48), "freq_phase": (48, 48)}
_PANEL_SIZE = 48
_DM_TRIALS = 100


def extract(candidates: Sequence[Candidate]) -> list[dict[str, np.ndarray | None]]:
    return [_views(candidate) for candidate in candidates]


def _views(candidate: Candidate) -> dict[str, np.ndarray | None]:
    bins, profile = candidate.bins, candidate.profile
    centring = (np.arange(bins) + profile.argmax() - bins // 2) % bins
    curve = chi_square_curve(candidate, _DM_TRIALS)
    return {
        "pulse_profile": _resample_curve(profile[centring], _phase_grid(bins, *SHAPES["pulse_profile"])),
        "dm_curve": None if curve is None else _resample_curve(curve, _steps(*SHAPES["dm_curve"])),
        "time_phase": _resample_panel(candidate.time_phase, centring),
        "freq_phase": _resample_panel(candidate.freq_phase, centring),
    }


def _resample_curve(curve: np.ndarray, grid: np.ndarray) -> np.ndarray:
    return _normalise_rows(np.interp(grid, _steps(len(curve)), curve - curve.min()))


def _resample_panel(panel: np.ndarray | None, centring: np.ndarray) -> np.ndarray | None:
    if panel is None or len(panel) < 2:
        return None
    panel = (panel - panel.min(axis=1, keepdims=True))[:, centring]
    columns, outside = _column_matrix(panel.shape[1])
    resampled = _row_matrix(len(panel)) @ panel @ columns
    if outside.any():
        resampled[:, outside] = _median(panel.reshape(-1))
    return _normalise_rows(resampled)


def _normalise_rows(rows: np.ndarray) -> np.ndarray:
    """Zero median and unit deviation. A flat row, which holds only rounding, just loses its median."""
    rows = rows / (np.abs(rows).max() or 1.0)
    centred = rows - rows.mean(axis=-1, keepdims=True)
    deviation = np.sqrt(np.einsum("...i,...i", centred, centred) / rows.shape[-1])[..., None]
    return ((rows - _median(rows)) / np.where(deviation > 1e-12, deviation, 1.0)).astype(np.float32)


def _median(rows: np.ndarray) -> np.ndarray:
    """np.median over the last axis, without its overhead."""
    ordered, size = np.sort(rows), rows.shape[-1]
    return (ordered[..., (size - 1) // 2, None] + ordered[..., size // 2, None]) / 2


@functools.lru_cache(maxsize=256)
def _steps(points: int) -> np.ndarray:
    return np.arange(points) * ((1 - 1 / points) / (points - 1))


@functools.lru_cache(maxsize=256)
def _phase_grid(bins: int, points: int) -> np.ndarray:
    """Equal steps over one turn, one of them on the centred peak. Rounding decides which point wraps."""
    return np.sort((_steps(points) + _steps(bins)[bins // 2]) % 1)


@functools.lru_cache(maxsize=64)
def _row_matrix(rows: int) -> np.ndarray:
    return cubic_spline_matrix(np.linspace(0, rows - 1, _PANEL_SIZE), rows)


@functools.lru_cache(maxsize=64)
def _column_matrix(bins: int) -> tuple[np.ndarray, np.ndarray]:
    first = _phase_grid(bins, _PANEL_SIZE)[0] * bins
    last = bins - bins / _PANEL_SIZE + first
    positions = np.arange(_PANEL_SIZE) * ((last - first) / (_PANEL_SIZE - 1)) + first
    return cubic_spline_matrix(positions, bins).T, positions > bins - 1
