"""The pulse followed from row to row of a panel: how evenly it shines, and how straight it runs."""

import dataclasses
import functools
from collections.abc import Iterable

import numpy as np

from pulsar_jax.features.harmonics import orders, power, project, waves
from pulsar_jax.features.measured import Panel
from pulsar_jax.features.pulse import Pulses
from pulsar_jax.features.repeats import Repeats
from pulsar_jax.features.resampling import averaging_matrix
from pulsar_jax.features.rows import ROWS
from pulsar_jax.features.summaries import (
    all_but_brightest,
    dot,
    doubled_shifts,
    mean_by_band,
    power_weights,
    side_by_side,
)

_WINDOWS = (1, 2, 4, 8, 16)  # rows
_CELLS = 4


@dataclasses.dataclass(frozen=True)
class Tracks:
    """Each array's first axis is the candidate.

    Attributes:
        rows: (ROWS, harmonics), refolded, and scaled so that their sum has unit noise.
        row_noise: (ROWS,), each one's share of that noise.
        amplitude: (ROWS,), what each adds to the pulse's S/N.
        snr: (ROWS,), the pulse's S/N in each.
        lateness: (ROWS,), how late the pulse comes in each, in standard deviations.
        sharpness: (1,), the lateness of a pulse of S/N 1 for each turn that it is late.
    """

    rows: np.ndarray
    row_noise: np.ndarray
    amplitude: np.ndarray
    snr: np.ndarray
    lateness: np.ndarray
    sharpness: np.ndarray

    @functools.cached_property
    def smooth_snr(self) -> np.ndarray:
        """Never below zero."""
        return np.maximum(self.snr @ _smoothing(), 0)


def follow_pulses(panel: Panel, repeats: Repeats, pulses: Pulses) -> Tracks:
    rows = panel.weighted.rows * panel.noise[:, None] ** -0.5
    repeats.refold_rows(rows)
    order = orders(rows.shape[2])
    typical_order = np.sqrt(dot(pulses.matched**2, order**2) / 2)
    on_pulse = pulses.matched * pulses.centring
    slope = on_pulse * (1j * order / typical_order).astype(np.complex64)
    outputs = project(rows, np.stack([on_pulse, slope], axis=1))
    amplitude = outputs[..., 0]
    deviation = np.sqrt(panel.weighted.row_noise + 1e-4)
    return Tracks(
        rows=rows,
        row_noise=panel.weighted.row_noise,
        amplitude=amplitude,
        snr=amplitude / deviation,
        lateness=outputs[..., 1] / deviation,
        sharpness=2 * np.pi * typical_order,
    )


def trial_shifts(step_turns: np.ndarray, count: int, harmonics: int) -> list[np.ndarray]:
    """Waves that shift each row by 1, 2, 4, ... times its step, either way."""
    steps = list(doubled_shifts(waves(step_turns, harmonics), count))
    return [*(step.conj() for step in reversed(steps)), *steps]


def trial_excess(
    tracks: Tracks, pulses: Pulses, row_weights: np.ndarray, shifts: Iterable[np.ndarray]
) -> np.ndarray:
    """(candidates, weightings, trials): the pulse's excess power as it is, and after each shift.

    `row_weights` is (candidates, weightings, ROWS), and must keep the noise at 1.
    """

    def summed(rows: np.ndarray) -> np.ndarray:
        return (row_weights @ rows.view(np.float32)).view(np.complex64)

    profiles = np.stack([summed(tracks.rows), *(summed(tracks.rows * by) for by in shifts)], axis=2)
    return np.vecdot(power(profiles) - 1, power_weights(pulses.matched)[:, None, None])


def evenness(tracks: Tracks, count: np.ndarray) -> np.ndarray:
    """How the pulse is shared among the rows."""
    amplitude = tracks.amplitude
    snr = amplitude.sum(axis=1, keepdims=True)
    scale = 2 / (np.abs(snr) + 3)
    # What is left of the S/N without the brightest rows tells a steady source from a few bad rows.
    ordered = np.sort(np.where(np.arange(ROWS) < count[:, None], amplitude, np.float32(1e9)))
    left = (ordered[:, None] @ _all_but_brightest()[count])[:, 0]
    by_cell = (amplitude[:, None] @ _cells()[count])[:, 0]
    by_window = (amplitude @ _windows()) / np.sqrt(tracks.row_noise @ _windows() + 1e-2)
    best_windows = by_window.reshape(len(snr), len(_WINDOWS), ROWS).max(axis=2)

    surplus = tracks.snr - snr * np.sqrt(tracks.row_noise)
    spread = dot(surplus, surplus) / np.maximum(count[:, None] - 1, 1) + 0.1
    return side_by_side(
        np.arcsinh(side_by_side(left, snr, snr / np.sqrt(spread), best_windows) / 3),
        np.clip(snr - 7, -4, 4) / 2,  # the range where noise ends and pulsars begin
        side_by_side(left, by_cell, amplitude.min(axis=1, keepdims=True)) * scale,
        np.log(spread),
        _correlations(surplus, lags=(1, 2, 4)),
    )


def wander(tracks: Tracks) -> np.ndarray:
    """How far the pulse strays from its phase in the rows where it shines, and how smoothly."""
    lateness = tracks.lateness * tracks.smooth_snr
    expected = dot(tracks.smooth_snr, tracks.smooth_snr) + 1
    return side_by_side(
        np.log(dot(lateness, lateness) / expected + 0.3),
        np.arcsinh(3 * np.sqrt(dot(tracks.lateness, tracks.lateness) / (expected + ROWS))),
        _correlations(lateness, lags=(1, 3)),
    )


def surroundings(panel: Panel, repeats: Repeats, pulses: Pulses) -> np.ndarray:
    """The noise and interference that the pulse stands in."""
    weighted, count = panel.weighted, panel.weighted.count[:, None]
    weights = pulses.matched**2 / 2  # they sum to 1

    def at_pulse(spectrum: np.ndarray) -> np.ndarray:
        return dot(repeats.refold(spectrum), weights)

    colour = weighted.noise / weighted.level
    log_loudness = np.log(np.maximum(weighted.loudness, 1))
    return side_by_side(
        mean_by_band(np.log(colour)) / 2,
        np.log(at_pulse(colour)) / 2,
        np.log(at_pulse(weighted.scatter / weighted.noise)),
        np.log(at_pulse(panel.noise / weighted.noise)) / 2,
        2 * weighted.drift[:, :1],
        2 * at_pulse(weighted.drift),
        np.log1p(weighted.removed[:, None]) / 2,
        np.log1p(at_pulse(weighted.removed_spectrum)) / 2,
        log_loudness.max(axis=1, keepdims=True) / 2,
        2 * log_loudness.sum(axis=1, keepdims=True) / count,
        np.log(dot(weighted.row_noise, weighted.row_noise) * count),
        count**-0.5,
    )


def _correlations(values: np.ndarray, lags: Iterable[int]) -> np.ndarray:
    products = side_by_side(*(dot(values[:, lag:], values[:, :-lag]) for lag in lags))
    return 2 * products / (dot(values, values) + 1)


@functools.cache
def _smoothing() -> np.ndarray:
    return (0.5 * np.eye(ROWS) + 0.25 * (np.eye(ROWS, k=1) + np.eye(ROWS, k=-1))).astype(np.float32)


@functools.cache
def _windows() -> np.ndarray:
    """(ROWS, sizes x starts): sums of neighbouring rows."""
    after_start = np.arange(ROWS)[:, None] - np.arange(ROWS)
    return side_by_side(*((after_start >= 0) & (after_start < size) for size in _WINDOWS))


@functools.cache
def _all_but_brightest() -> np.ndarray:
    return _by_count([all_but_brightest(count) for count in range(1, ROWS + 1)])


@functools.cache
def _cells() -> np.ndarray:
    return _by_count([averaging_matrix(count, _CELLS).T * count for count in range(1, ROWS + 1)])


def _by_count(matrices: list[np.ndarray]) -> np.ndarray:
    """(ROWS + 1, ROWS, columns): the matrix for each number of rows, with zeros for the rest."""
    table = np.zeros((ROWS + 1, ROWS, matrices[0].shape[1]), np.float32)
    for matrix in matrices:
        table[len(matrix), : len(matrix)] = matrix
    return table
