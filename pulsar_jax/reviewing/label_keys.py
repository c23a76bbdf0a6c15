"""The name under which the browser stores a candidate's label.

Labels from every release are stored under it, so none of its ingredients may ever change.
"""

import hashlib
import math
import os

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.features.snr import boxcar_heights
from pulsar_jax.runtime.text import as_bytes

_MEDIAN_DIFFERENCE_PER_SIGMA = 0.6745 * np.sqrt(2)


def label_key(path: str, period_ms: float, dm: float, contrast: float) -> str:
    """The numbers are rounded as in a scores file, since that is all there is once the file has gone."""
    name = os.path.abspath(path) if math.isnan(period_ms) else os.path.basename(path)
    return digest(as_bytes(f"{name} {period_ms:.10g} {dm:.6g} {contrast:.2f}"))


def loose_label_key(path: str, period_ms: float, dm: float) -> str:
    """Finds a label among those of its own survey, without reading the file."""
    return label_key(path, period_ms, dm, math.nan)


@np.errstate(all="ignore")
def contrast_of(candidate: Candidate) -> float:
    """The best boxcar against the scatter between bins, which tells folds of one name and period apart."""
    panel = candidate.time_phase
    centred = panel - panel.mean(axis=1, keepdims=True)
    scale = np.abs(centred).max()
    differences = np.sort(np.abs(centred - np.roll(centred, 2, axis=1)) / scale)
    sigma = np.linalg.norm(differences[:, candidate.bins // 2]) / _MEDIAN_DIFFERENCE_PER_SIGMA
    if not sigma > 0:  # most bins are equal, as in a fold of few photons
        sigma = np.sqrt(np.square(differences).mean(axis=1).sum() / 2)
    height = boxcar_heights(centred.sum(axis=0) / scale).max()
    return float(height / sigma) if sigma > 0 else np.nan


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]
