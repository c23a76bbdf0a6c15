"""The `matched` recipe, of the default model: what matched filters see, in units of the noise.

Every view is centred on the best Gaussian pulse, and its close-ups are stretched to that pulse's width, so
that a narrow pulse and a wide one look alike. Values pass through asinh or a logarithm, which keeps S/N
without letting a bright pulsar leave the range of a faint one. The arrays are so small that NumPy's
overhead would dominate, so candidates of one shape go through together.
"""

import collections
import dataclasses
import functools
import math
from collections.abc import Sequence

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.dispersion import delay_s
from pulsar_jax.features import harmonics
from pulsar_jax.features.harmonics import Panels, orders, power, project, sum_rows, waves
from pulsar_jax.features.pulse import ROW_CENTRE, Pulses, find_pulses
from pulsar_jax.features.resampling import averaging_matrix

# A panel's last row summarises the others.
SHAPES = {"pulse_profile": (80,), "dm_curve": (38,), "time_phase": (16 + 1, 32), "freq_phase": (32 + 1, 32)}

_SWEEPS = np.array([0.5, 1, 2, 4, 8])  # pulse widths across the band, each twice the last
_BAND_EDGES = np.array([0, 1, 2, 3, 4, 6, 10, 16, 64])  # harmonics
_BRIGHTEST_SHARES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24]) / 32
_ENOUGH_SUBINTS = 8


@dataclasses.dataclass(frozen=True)
class _Fold:
    """A candidate's live rows. `lean` is each subband's share of the `sweep`, the band's delay in turns."""

    facts: tuple[float, ...]
    time: np.ndarray
    band: np.ndarray
    lean: np.ndarray
    sweep: float


def extract(candidates: Sequence[Candidate]) -> list[dict[str, np.ndarray | None]]:
    groups: dict[tuple[int, bool, int, int], dict[int, _Fold]] = collections.defaultdict(dict)
    for position, candidate in enumerate(candidates):
        fold = _fold(candidate)
        groups[candidate.bins, len(candidate.time_phase) > 1, len(fold.time), len(fold.band)][position] = fold
    views = {}
    for (bins, has_subints, *_), folds in groups.items():
        stacked = _views(list(folds.values()), bins, has_subints)
        for row, position in enumerate(folds):
            views[position] = {name: stacked[name][row] if name in stacked else None for name in SHAPES}
    return [views[position] for position in range(len(candidates))]


def _fold(candidate: Candidate) -> _Fold:
    dm, time = candidate.dm, harmonics.live_harmonics(candidate.time_phase)[1]
    facts = (
        math.log10(min(max(candidate.period_s, 1e-3), 20) / 0.1),
        0.0 if dm is None else math.log10(min(max(dm, 0.1), 2000) / 50),
        float(dm is None),
    )
    if candidate.freq_phase is None or candidate.freqs_mhz is None or dm is None:
        return _Fold(facts, time, time[:0], np.zeros(0), 0.0)
    live, band = harmonics.live_harmonics(candidate.freq_phase)
    delays = delay_s(1.0, candidate.freqs_mhz)
    return _Fold(facts, time, band, delays[live] / delays[0], dm * delays[0] / candidate.period_s)


def _views(folds: list[_Fold], bins: int, has_subints: bool) -> dict[str, np.ndarray]:
    facts, time_rows, band_rows, lean, sweep = map(
        np.array, zip(*(vars(fold).values() for fold in folds), strict=True)
    )
    time = harmonics.in_noise_units(time_rows)
    band = harmonics.in_noise_units(band_rows) if band_rows.size else None
    # Scatter among subints is the truest noise, as it includes whatever the whole band shares.
    best = band if band and time_rows.shape[1] < min(_ENOUGH_SUBINTS, band_rows.shape[1]) else time
    pulses = find_pulses(best.total, bins)
    views = {"pulse_profile": _profile_view(best, pulses, facts)}
    if has_subints:
        views["time_phase"] = _panel_view(time, pulses, SHAPES["time_phase"][0] - 1)
    if band:
        views["freq_phase"] = _panel_view(band, pulses, SHAPES["freq_phase"][0] - 1)
        views["dm_curve"] = _dm_view(band, pulses, lean, sweep[:, None])
    return views


def _profile_view(panels: Panels, pulses: Pulses, facts: np.ndarray) -> np.ndarray:
    """The pulse's shape, its S/N by width and by harmonic, its width, the period and the DM."""
    shape = project(panels.total[:, None], pulses.profile_filter)[:, 0]
    return _side_by_side(
        2 * shape / (np.abs(shape).max(axis=1, keepdims=True) + 3),
        np.arcsinh(_side_by_side(pulses.snr_by_width, _excess_by_band(power(panels.total))) / 3),
        np.log(pulses.width[:, None] / 0.05),
        facts,
        np.full((len(shape), 1), panels.rows.shape[1] ** -0.5),  # how well the noise is known
    )


def _panel_view(panels: Panels, pulses: Pulses, cells: int) -> np.ndarray:
    """Each row has a close-up, a whole turn, its likeness to the other rows, its power and its noise."""
    count, weights = panels.rows.shape[1], pulses.matched[..., None] ** 2 / 2  # they sum to 1
    seen, row_power = project(panels.rows, pulses.row_filter), power(panels.rows) @ weights
    likeness = project(panels.rows, weights.swapaxes(1, 2) * panels.total.conj()[:, None]) - row_power
    likeness /= np.sqrt((power(panels.total)[:, None] @ weights + 1) * (weights.swapaxes(1, 2) @ weights) / 2)
    rows = averaging_matrix(count, cells) @ _side_by_side(
        seen, likeness, row_power, panels.row_noise[..., None]
    )
    rows = _side_by_side(
        np.arcsinh(rows[..., :-2] * (count / math.sqrt(cells) / 2)), np.log(rows[..., -2:] * count + 0.1) / 2
    )
    return np.concatenate(
        [rows, _panel_summary(panels, seen[..., ROW_CENTRE], weights[..., 0])[:, None]], axis=1
    )


def _panel_summary(panels: Panels, amplitude: np.ndarray, weights: np.ndarray) -> np.ndarray:
    count = amplitude.shape[1]
    # What is left of the S/N without the brightest rows tells a steady source from a few bad rows.
    left, snr = np.sort(amplitude) @ _all_but_brightest(count), amplitude.sum(axis=1, keepdims=True)
    spread = np.maximum(count * _dot(amplitude, amplitude) - snr**2, 0) / max(count - 1, 1)
    scatter = sum_rows(power(panels.residual))
    # Interference that drifts, or that dedispersion has tilted, is coherent from row to row.
    drift = np.abs(sum_rows(panels.residual[:, 1:] * panels.residual[:, :-1].conj())) / (scatter + 1e-3)
    return _side_by_side(
        np.arcsinh(_side_by_side(left, snr, snr / np.sqrt(spread + 0.1)) / 3),
        2 * left / (np.abs(snr) + 3),
        np.log((scatter - 1) @ _bands(scatter.shape[1])[1] + 1.1),
        2 * drift[:, :1],
        2 * _dot(drift, weights),
        np.log(_dot(scatter, weights) + 0.1),
        np.full_like(snr, count**-0.5),
    )


def _dm_view(band: Panels, pulses: Pulses, lean: np.ndarray, sweep: np.ndarray) -> np.ndarray:
    """The matched power at DMs a few pulse widths to either side, at half the DM, and at DM 0."""
    weights = pulses.matched**2 * (pulses.matched > 0.1 * pulses.matched[:, :1])
    weights /= np.sqrt(_dot(weights, weights))
    # Squaring a wave doubles its shift, and is far cheaper than making another.
    step, halfway = waves(np.stack([_SWEEPS[0] * pulses.width[:, None], -sweep / 2]) * lean, weights.shape[1])
    below, above = [], []
    for _ in _SWEEPS:
        below.append(sum_rows(band.rows * step.conj()))
        above.append(sum_rows(band.rows * step))
        step = step * step
    towards_zero = [sum_rows(band.rows * halfway), sum_rows(band.rows * halfway * halfway)]
    powers = power(np.stack([band.total, *reversed(below), *above, *towards_zero], axis=1))
    excess = ((powers - 1) @ weights[..., None])[..., 0]
    log_sweep = np.log10(np.clip(sweep, 1e-4, 100))
    return _side_by_side(
        np.arcsinh(_side_by_side(excess, _excess_by_band(powers[:, -1]), excess[:, :1] - excess[:, -2:]) / 5)
        / 2,
        2 * excess / (np.maximum(excess.max(axis=1, keepdims=True), 0) + 5),
        log_sweep - np.log10(pulses.width[:, None]),
        log_sweep,
    )


def _side_by_side(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.vecdot(first, second)[:, None]


def _excess_by_band(powers: np.ndarray) -> np.ndarray:
    """In standard deviations of noise, so zero is expected whether or not a band was sampled."""
    return (powers - 1) @ _bands(powers.shape[1])[0]


@functools.cache
def _bands(count: int) -> tuple[np.ndarray, np.ndarray]:
    """(harmonics, bands): sums that keep unit noise, and means."""
    members = (orders(count)[:, None] > _BAND_EDGES[:-1]) & (orders(count)[:, None] <= _BAND_EDGES[1:])
    sizes = np.maximum(members.sum(axis=0), 1)
    return members / np.sqrt(sizes), members / sizes


@functools.lru_cache(maxsize=512)
def _all_but_brightest(rows: int) -> np.ndarray:
    """(rows, shares): sums over sorted rows that leave out the last share, but never every row."""
    return np.clip(np.maximum(rows * (1 - _BRIGHTEST_SHARES), 1) - np.arange(rows)[:, None], 0, 1)
