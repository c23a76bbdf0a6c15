"""95% intervals on metrics."""

import math
from collections.abc import Iterator

import numpy as np

from pulsar_jax.evaluation.metrics import TITLES, Outcomes, metrics

_Z = 1.96
_RESAMPLES = 1000
_MIN_RESAMPLES = 200
_RESAMPLED_ROWS = 10**7  # large sets have narrow intervals, and need fewer resamples


def intervals(outcomes: Outcomes, groups: np.ndarray) -> dict[str, tuple[float, float]]:
    """A bootstrap over `groups`, which are equal for detections of one source.

    A bootstrap sees no doubt in 55 out of 55, so a proportion's interval is at least Wilson's, and any
    other metric on which every resample agrees gets none.
    """
    draws = [metrics(outcomes, weights) for weights in resample_weights(groups)]
    wilson = {
        name: interval_by_source(hits[counted], groups[counted])
        for name, (hits, counted) in _proportion_rows(outcomes).items()
    }
    result = {}
    for name in TITLES:
        values = [draw[name] for draw in draws if not math.isnan(draw[name])]
        if values:
            ends = [*np.percentile(values, (2.5, 97.5)).tolist(), *wilson.get(name, ())]
            if min(ends) < max(ends):
                result[name] = (min(ends), max(ends))
    return result


def resample_weights(groups: np.ndarray) -> Iterator[np.ndarray]:
    """How often each candidate is drawn, for each resample. The same groups give the same draws."""
    rng, count = np.random.default_rng(0), groups.max() + 1
    for _ in range(min(_RESAMPLES, max(_MIN_RESAMPLES, _RESAMPLED_ROWS // len(groups)))):
        yield np.bincount(rng.integers(count, size=count), minlength=count)[groups]


def interval_by_source(hits: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Wilson's interval for the share of hits, on as many trials as the groups are worth (Kish's size)."""
    if not hits.size:
        return 0.0, 1.0
    sizes = np.unique(groups, return_counts=True)[1]
    trials = sizes.sum() ** 2 / np.square(sizes).sum()
    return wilson_interval(float(hits.mean() * trials), float(trials))


def _proportion_rows(outcomes: Outcomes) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each metric that is a share: which candidates are hits, and which are counted."""
    is_pulsar, passed = outcomes.labels == 1, outcomes.passed
    return {
        "accuracy": (is_pulsar == passed, np.ones(len(passed), bool)),
        "precision": (is_pulsar, passed),
        "recall": (passed, is_pulsar),
        "false_positive_rate": (passed, ~is_pulsar),
        "specificity": (~passed, ~is_pulsar),
    }


def wilson_interval(successes: float, trials: float) -> tuple[float, float]:
    spread = _Z * math.sqrt(successes * (trials - successes) / max(trials, 1) + _Z**2 / 4)
    low, high = ((successes + _Z**2 / 2 + side * spread) / (trials + _Z**2) for side in (-1, 1))
    return max(low, 0.0), min(high, 1.0)
