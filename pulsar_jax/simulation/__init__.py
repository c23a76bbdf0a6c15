"""A physical simulation of survey candidates: (seed, index) to a Candidate and its truth."""

import numpy as np

from pulsar_jax.simulation.survey import Simulated, Truth, simulate

__all__ = ["Simulated", "Truth", "is_pulsar", "simulate"]


def is_pulsar(index: int | np.ndarray, pulsar_fraction: float) -> np.ndarray:
    """Spreads pulsars evenly, so that any run of indices holds the right share and labels cost nothing."""
    return np.asarray(np.floor((index + 1) * pulsar_fraction) > np.floor(index * pulsar_fraction))
