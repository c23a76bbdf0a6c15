"""A model directory to and from parameters, through Orbax. Nothing is pickled."""

import dataclasses
import hashlib
import importlib.metadata
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from pulsar_jax.errors import InputError
from pulsar_jax.model_metadata import FILE_NAME, Metadata
from pulsar_jax.models import build_ensemble
from pulsar_jax.output import write_json

_LIBRARIES = ("pulsar_jax", "jax", "flax", "optax", "orbax-checkpoint", "numpy")


def save_model(
    directory: Path,
    name: str,
    recipe: str,
    networks: Mapping[str, Mapping[str, Any]],
    params: Any,
    provenance: Mapping[str, Any],
) -> None:
    """Replaces any model in `directory`. At every moment model.json names a whole set of weights."""
    params = jax.tree.map(lambda leaf: np.asarray(leaf, np.float32), params)
    metadata = Metadata(
        name,
        recipe,
        {
            key: {field: spec[field] for field in ("architecture", "options")}
            for key, spec in networks.items()
        },
        list(build_ensemble(networks).views),
        digest(params),
        {**provenance, "versions": {library: importlib.metadata.version(library) for library in _LIBRARIES}},
    )
    weights = directory.resolve() / metadata.weights_folder
    if not weights.exists():
        save_tree(weights, params)
    write_json(directory / FILE_NAME, dataclasses.asdict(metadata))
    for stale in weights.parent.glob("weights-*"):
        if stale != weights:
            shutil.rmtree(stale)


def restore_params(directory: Path, metadata: Metadata) -> Any:
    params = restore_tree(directory / metadata.weights_folder)
    if digest(params) != metadata.weights:
        raise InputError(f"{directory} is damaged: its weights are not those that {FILE_NAME} describes")
    return params


def save_tree(directory: Path, tree: Any) -> None:
    """Stores NumPy arrays, so that any number of devices can restore them. The folder appears whole."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save(directory.resolve(), jax.tree.map(np.asarray, tree))
    except ValueError as error:  # how TensorStore reports a full disk
        raise OSError(f"{directory} could not be written: {_first_line(error)}") from None


def restore_tree(directory: Path, like: Any = None) -> Any:
    try:
        with _checkpointer() as checkpointer:
            return checkpointer.restore(directory.resolve(), like)
    except Exception as error:  # Orbax wraps what goes wrong in plain exceptions
        raise InputError(f"{directory} is damaged: {_first_line(error)}") from None


def _checkpointer() -> ocp.Checkpointer:
    """One that does not wait for a job's other processes."""
    this = jax.process_index()
    alone = ocp.options.MultiprocessingOptions(this, {this}, barrier_sync_key_prefix=str(this))
    return ocp.Checkpointer(
        ocp.PyTreeCheckpointHandler(multiprocessing_options=alone), multiprocessing_options=alone
    )


def digest(params: Any) -> str:
    sha = hashlib.sha256()
    for path, leaf in jax.tree.leaves_with_path(params):
        sha.update("/".join(key.key for key in path).encode())
        sha.update(np.asarray(leaf, "<f4").tobytes())
    return sha.hexdigest()[:16]


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]
