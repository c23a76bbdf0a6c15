"""One S/N for every format: that of the best boxcar over the summed profile."""

import functools

import numpy as np

from pulsar_jax.candidate import Candidate

_MEDIAN_DIFFERENCE_PER_SIGMA = 0.6745 * np.sqrt(2)


@np.errstate(all="ignore")
def best_boxcar(candidate: Candidate) -> tuple[float | None, float]:
    """Its S/N, or None for a profile without measurable noise, and its width in turns."""
    panel = candidate.time_phase
    centred = panel - panel.mean(axis=1, keepdims=True)
    scale = np.abs(centred).max()
    # Differences two bins apart are blind to a wide pulse and to prepfold's blur between neighbours.
    differences = np.sort(np.abs(centred - centred[:, np.arange(-2, candidate.bins - 2)]) / scale)
    sigma = np.linalg.norm(differences[:, candidate.bins // 2]) / _MEDIAN_DIFFERENCE_PER_SIGMA
    if not sigma > 0:  # most bins are equal, as in a fold of few photons
        sigma = np.sqrt(np.square(differences).mean(axis=1).sum() / 2)
    widths, ends, norms = _boxcars(candidate.bins)
    profile = centred.sum(axis=0) / scale
    sums = np.concatenate([[0], profile, profile]).cumsum()
    heights = ((sums[ends] - sums[: candidate.bins]) * norms).max(axis=1)
    return float(heights.max() / sigma) if sigma > 0 else None, float(
        widths[heights.argmax()] / candidate.bins
    )


@functools.lru_cache(maxsize=64)
def _boxcars(bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    widths = np.unique(np.geomspace(1, bins // 2, 16).round().astype(int))[:, None]
    return widths[:, 0], widths + np.arange(bins), (widths * (1 - widths / bins)) ** -0.5
