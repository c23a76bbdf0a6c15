"""Turns down the profiles that are far louder than the rest."""

import numpy as np


def clipping_gains(variances: np.ndarray, loudest: float) -> tuple[np.ndarray, float]:
    """Gains that leave no profile above `loudest` times the typical variance, and that typical variance.

    Clipping, unlike masking, cannot remove a pulsar that is bright in only a few profiles.
    All the variances must be above zero.
    """
    middle = (len(variances) - 1) // 2
    typical = np.partition(variances, middle)[middle]
    return np.sqrt(np.minimum(loudest * typical / variances, 1)), typical
