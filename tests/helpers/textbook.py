"""The simplest pulsar there is."""

import numpy as np

import pulsar_jax


def textbook_pulsar(snr, dm=50.0, bins=64, rows=32, seed=0):
    """Made without the simulator: a Gaussian pulse in a cube of white noise."""
    pulse = np.exp(-0.5 * ((np.arange(bins) / bins - 0.3) / 0.02) ** 2)
    pulse *= snr / np.linalg.norm(pulse - pulse.mean()) / rows
    cube = pulse + np.random.default_rng(seed).normal(size=(rows, rows, bins))
    return pulsar_jax.Candidate(cube.sum(axis=1), cube.sum(axis=0), np.linspace(1200, 1500, rows), 0.1, dm)
