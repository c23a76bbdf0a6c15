"""Models and inputs to time. Speed does not depend on what weights have learnt, so these are random."""

import functools
import tempfile
from pathlib import Path

import jax
import numpy as np

from pulsar_jax import Model, load_model
from pulsar_jax.datasets.simulated import SimulatedSurvey
from pulsar_jax.features import Batch
from pulsar_jax.model import checkpoint
from pulsar_jax.model.ensemble import build_ensemble
from pulsar_jax.runtime import devices
from pulsar_jax.training.config_file import load_config

_DISTINCT = 512


def configure(training: bool) -> None:
    """As the commands do, but with no compilation cache, so that a first call shows the whole cost."""
    if training:
        devices.configure_training()
    else:
        devices.configure_scoring()
    jax.config.update("jax_enable_compilation_cache", False)


def untrained_model(config_name: str, dtype: str = "float32") -> Model:
    config = load_config(config_name, {})
    example, rng = simulated_views(config.recipe, 1), np.random.default_rng(0)
    networks = {
        name: jax.tree.map(
            lambda leaf: rng.normal(0, np.prod(leaf.shape[:-1] or 100) ** -0.5, leaf.shape),
            jax.eval_shape(network.init, jax.random.key(0), example)["params"],
        )
        for name, network in build_ensemble(config.network_specs).networks.items()
    }
    params = {"networks": networks, "stack": {"weights": dict.fromkeys(networks, 1.0), "bias": 0.0}}
    with tempfile.TemporaryDirectory() as directory:
        checkpoint.save_model(Path(directory), config.name, config.recipe, config.network_specs, params, {})
        return load_model(directory, dtype)


def simulated_views(recipe: str, count: int) -> Batch:
    """Different candidates, repeated to make up the count."""
    return _survey(recipe).views(np.arange(count) % _DISTINCT)


@functools.cache
def _survey(recipe: str) -> SimulatedSurvey:
    return SimulatedSurvey(0, [_DISTINCT], 0.5, recipe)
