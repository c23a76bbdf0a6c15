"""The Gaussian pulse that best fits each profile, and filters centred on it and stretched to its width."""

import dataclasses
import functools
import math

import numpy as np

from pulsar_jax.features.harmonics import gaussian_filter, turn_basis, waves

_WIDTHS = np.geomspace(1 / 128, 0.45, 10)  # turns
_CLOSE_UP = np.arange(-12, 13) / 4  # pulse widths
ROW_CENTRE = len(_CLOSE_UP) // 4
"""The point of `row_filter` that lies on the pulse."""


@dataclasses.dataclass(frozen=True)
class Pulses:
    """Each array's first axis is the candidate.

    Attributes:
        snr_by_width: the best S/N of each trial width.
        width: the full width at half maximum, in turns.
        matched: (harmonics,), the filter of that width.
        profile_filter, row_filter: (points, harmonics), a close-up of the pulse and then a whole turn.
    """

    snr_by_width: np.ndarray
    width: np.ndarray
    matched: np.ndarray
    profile_filter: np.ndarray
    row_filter: np.ndarray


def find_pulses(profiles: np.ndarray, bins: int) -> Pulses:
    """`profiles` is (candidates, harmonics), in units of the noise."""
    harmonics = profiles.shape[1]
    bank, profile_turn, row_turn = _fixed_filters(harmonics)
    points = bins * math.ceil(256 / bins)  # a multiple, so that rotation by whole bins changes nothing
    snr = (bank * profiles[:, None]).view(np.float32) @ turn_basis(points, harmonics).T
    snr_by_width = snr.max(axis=2)
    # A weighted mean over widths moves smoothly with the data, where the single best would jump.
    weights = np.maximum(snr_by_width / (snr_by_width.max(axis=1, keepdims=True) + 1e-12), 0.5) ** 40
    weights /= weights.sum(axis=1, keepdims=True)
    width = np.maximum(np.exp(weights @ np.log(_WIDTHS)), 0.45 / harmonics)
    centring = waves((weights[:, None] @ snr).argmax(axis=2) / points, harmonics)
    filters = gaussian_filter(width[:, None] * (1, 0.5), harmonics)
    close_up = waves(width[:, None] * _CLOSE_UP, harmonics) * centring
    return Pulses(
        snr_by_width,
        width,
        filters[:, 0],
        np.concatenate([close_up * filters[:, 1:], profile_turn * centring], axis=1),
        np.concatenate([close_up[:, ::2] * filters[:, :1], row_turn * centring], axis=1),
    )


@functools.cache
def _fixed_filters(harmonics: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gaussians of each trial width, and a whole turn at 32 and at 16 points."""

    def turn(points: int) -> np.ndarray:
        smoothing = gaussian_filter(np.array(1.2 / points), harmonics)
        return waves(np.arange(points) / points - 0.5, harmonics) * smoothing

    return gaussian_filter(_WIDTHS, harmonics), turn(32), turn(16)
