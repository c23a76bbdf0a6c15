"""The Gaussian pulse that best fits each profile, and filters centred on it and stretched to its width."""

import dataclasses
import functools
import math

import numpy as np

from pulsar_jax.features.harmonics import gaussian_filter, project, turn_basis, waves, with_unit_noise

_WIDTHS = np.geomspace(1 / 128, 0.45, 10)  # turns
CLOSE_UP = np.arange(-12, 13) / 4  # pulse widths


@dataclasses.dataclass(frozen=True)
class Pulses:
    """Each array's first axis is the candidate.

    Attributes:
        snr_by_width: the best S/N of each trial width.
        width: the full width at half maximum, in turns.
        matched: (harmonics,), the filter of that width.
        centring: (harmonics,), the wave that brings the pulse to phase 0.
        close_up: (points, harmonics), the waves that bring each point of `CLOSE_UP` there.
        shape: (points,), the profile close up and then over a whole turn, scaled by its peak.
    """

    snr_by_width: np.ndarray
    width: np.ndarray
    matched: np.ndarray
    centring: np.ndarray
    close_up: np.ndarray
    shape: np.ndarray


def find_pulses(profiles: np.ndarray, bins: int, trust: np.ndarray) -> Pulses:
    """`profiles` is (candidates, harmonics), in units of the noise. `trust` weights each harmonic."""
    harmonics = profiles.shape[1]
    bank = with_unit_noise(_bank(harmonics) * trust[:, None])
    points = bins * math.ceil(256 / bins)  # a multiple, so that rotation by whole bins changes nothing
    filtered = (bank * profiles[:, None]).view(np.float32).reshape(-1, 2 * harmonics)
    snr = (filtered @ turn_basis(points, harmonics).T).reshape(len(profiles), len(_WIDTHS), points)
    snr_by_width = snr.max(axis=2)

    # A weighted mean over widths moves smoothly with the data, where the single best would jump.
    weights = np.maximum(snr_by_width / (snr_by_width.max(axis=1, keepdims=True) + 1e-12), 0.5) ** 40
    weights /= weights.sum(axis=1, keepdims=True)
    narrowest = 0.45 / np.count_nonzero(trust, axis=1)
    width = np.maximum(np.exp(weights @ np.log(_WIDTHS)), narrowest)
    centring = waves((weights[:, None] @ snr)[:, 0].argmax(axis=1) / points, harmonics)

    filters = with_unit_noise(gaussian_filter(width[:, None] * (1, 0.5), harmonics) * trust[:, None])
    matched, sharper = filters[:, 0], filters[:, 1]
    close_up = waves(width[:, None] * CLOSE_UP, harmonics) * centring[:, None]
    near = project((profiles * sharper)[:, None], close_up)[:, 0]
    whole = project(profiles * trust * centring, whole_turn(32, harmonics))
    shape = np.concatenate([near, whole], axis=1)
    shape *= 2 / (np.abs(shape).max(axis=1, keepdims=True) + 3)
    return Pulses(snr_by_width, width, matched, centring, close_up, shape)


@functools.cache
def whole_turn(points: int, harmonics: int) -> np.ndarray:
    """(points, harmonics): filters that sample a turn, with phase 0 in the middle."""
    smoothing = gaussian_filter(np.array(1.2 / points), harmonics)
    return waves(np.arange(points) / points - 0.5, harmonics) * smoothing


@functools.cache
def _bank(harmonics: int) -> np.ndarray:
    return gaussian_filter(_WIDTHS, harmonics)
