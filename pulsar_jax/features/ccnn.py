"""The `ccnn` recipe (Zeng et al. 2020, section 2.2): centre the peak, resize, and scale to [0, 1]."""

import functools
from collections.abc import Sequence

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.features.dm_search import chi_square_curve
from pulsar_jax.features.resampling import averaging_matrix, cubic_spline_matrix

SHAPES = {"pulse_profile": (64,), "dm_curve": (200,), "time_phase": (64, 64), "freq_phase": (64, 64)}
_SIZE = 64
# As in the authors' code: rows this faint beside the panel's peak are dropped, unless too many are.
_NEAR_EMPTY = 0.015
_MOST_DROPPED = {"time_phase": 0.5, "freq_phase": 0.8}


def extract(candidates: Sequence[Candidate]) -> list[dict[str, np.ndarray | None]]:
    return [_views(candidate) for candidate in candidates]


def _views(candidate: Candidate) -> dict[str, np.ndarray | None]:
    profile, curve = candidate.profile, chi_square_curve(candidate, *SHAPES["dm_curve"])
    columns = np.roll(_phase_matrix(candidate.bins), profile.argmax() - candidate.bins // 2, axis=0)
    return {
        "pulse_profile": _to_unit_range((profile - profile.min()) @ columns),
        "dm_curve": None if curve is None else _to_unit_range(curve),
        **{name: _panel(getattr(candidate, name), columns, most) for name, most in _MOST_DROPPED.items()},
    }


def _panel(panel: np.ndarray | None, columns: np.ndarray, most_dropped: float) -> np.ndarray | None:
    if panel is None or len(panel) < 2:
        return None
    panel = panel - panel.min(axis=1, keepdims=True)
    kept = panel.mean(axis=1) > _NEAR_EMPTY * panel.max()
    if kept.sum() >= 2 and 1 - kept.mean() < most_dropped:
        panel = panel[kept]
    return _to_unit_range(_row_matrix(len(panel)) @ (panel @ columns))


def _to_unit_range(rows: np.ndarray) -> np.ndarray:
    """Each row above its own minimum, all on one scale."""
    raised = rows - rows.min(axis=-1, keepdims=True)
    return (raised / (raised.max() or 1.0)).astype(np.float32)


@functools.lru_cache(maxsize=256)
def _row_matrix(rows: int) -> np.ndarray:
    if rows >= _SIZE:
        return averaging_matrix(rows, _SIZE)
    return cubic_spline_matrix(np.linspace(0, rows - 1, _SIZE), rows)


@functools.lru_cache(maxsize=64)
def _phase_matrix(bins: int) -> np.ndarray:
    return _row_matrix(bins).T
