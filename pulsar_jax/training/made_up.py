"""The made-up negatives of Zeng et al. (2020, section 2.2): pulsars with one view spoilt."""

import numpy as np

from pulsar_jax.features import Batch

_SPOILABLE = ("dm_curve", "time_phase", "freq_phase")


def with_made_up_negatives(views: Batch, labels: np.ndarray, share: float, rng: np.random.Generator) -> Batch:
    """Replaces about that share of a batch's non-pulsars. The labels stay right."""
    views = {name: values.copy() for name, values in views.items()}
    pulsars = np.flatnonzero(labels == 1)
    for row in np.flatnonzero((labels == 0) & (rng.random(len(labels)) < share)):
        pulsar, spoilt = rng.choice(pulsars), _SPOILABLE[rng.integers(len(_SPOILABLE))]
        for name, values in views.items():
            if name != spoilt:
                values[row] = values[pulsar]
            elif name == "dm_curve":
                values[row] = _peaking_at_zero(values[pulsar])
    return views


def _peaking_at_zero(curve: np.ndarray) -> np.ndarray:
    """What follows the peak, stretched to the whole length and range."""
    tail = curve[curve.argmax() :] if curve.argmax() < len(curve) - 1 else curve[::-1]
    stretched = np.interp(np.linspace(0, len(tail) - 1, len(curve)), np.arange(len(tail)), tail)
    return np.interp(stretched, (stretched.min(), stretched.max()), (curve.min(), curve.max()))
