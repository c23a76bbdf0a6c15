"""The ratios of periods at which a search finds one signal, simplest first."""

from fractions import Fraction

import numpy as np

_MAX_TERM = 32
_MAX_COMPLEXITY = 64  # numerator times denominator
_TERMS = range(1, _MAX_TERM + 1)

HARMONICS = sorted(
    {Fraction(a, b) for a in _TERMS for b in _TERMS if a * b <= _MAX_COMPLEXITY},
    key=lambda ratio: (ratio.numerator * ratio.denominator, ratio),
)
LOG_HARMONICS = np.log(np.array(HARMONICS, float))
_COMPLEXITY = np.array([ratio.numerator * ratio.denominator for ratio in HARMONICS])
# For each ratio, how many are at least as simple: the tries that it takes to reach it.
TRIALS = np.searchsorted(_COMPLEXITY, _COMPLEXITY, "right")
NAMES = np.array([str(ratio) for ratio in HARMONICS], object)


def nearest_harmonics(log_ratios: np.ndarray) -> np.ndarray:
    """Indices into HARMONICS."""
    order = np.argsort(LOG_HARMONICS)
    midpoints = (LOG_HARMONICS[order[1:]] + LOG_HARMONICS[order[:-1]]) / 2
    return order[np.searchsorted(midpoints, log_ratios)]
