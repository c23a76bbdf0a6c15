"""How far two measurements of one signal may differ. docs/known-pulsars.md gives the reasons."""

from fractions import Fraction

import numpy as np

EARTH_DOPPLER = 1.03e-4  # v/c of the orbit at perihelion, and of the rotation

_MAX_COMPLEXITY = 16  # numerator times denominator
_TERMS = range(1, _MAX_COMPLEXITY + 1)
HARMONICS = sorted({Fraction(a, b) for a in _TERMS for b in _TERMS if a * b <= _MAX_COMPLEXITY})
LOG_HARMONICS = np.log(np.array(HARMONICS, float))
_COMPLEXITY = np.array([ratio.numerator * ratio.denominator for ratio in HARMONICS])
# For each ratio, how many are at least as simple: the tries that it takes to reach it.
TRIALS = (_COMPLEXITY[:, None] >= _COMPLEXITY).sum(axis=1)


def period_error(period_s: np.ndarray) -> np.ndarray:
    """As a fraction. It is mostly a drift of a tenth of a turn in five minutes."""
    return 2e-5 + np.minimum(0.1 * period_s / 300, 0.01)


def dm_error(dm: np.ndarray, period_s: np.ndarray) -> np.ndarray:
    """Slow pulses fix a DM poorly, and scattering biases it. The cap keeps DM 0 apart from the sky."""
    return 0.5 + np.minimum(0.04 * dm + 30 * period_s, dm / 2)
