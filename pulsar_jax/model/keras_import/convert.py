"""Keras files to one model directory, whose score is the mean of theirs."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import h5py
import jax
import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.features import example_batch
from pulsar_jax.model import checkpoint
from pulsar_jax.model.ensemble import build_ensemble, equal_shares
from pulsar_jax.model.keras_import.architectures import Imported, recognise
from pulsar_jax.model.keras_import.layers import UnknownArchitecture, read_output_layer
from pulsar_jax.runtime.files import atomic_directory, require_empty


def import_files(paths: Sequence[Path], output: Path) -> list[str]:
    """Gives the names of the networks that were found."""
    require_empty(output)
    networks: dict[str, Imported] = {}
    for path in paths:
        network = _read(path)
        if networks.setdefault(network.name, network) is not network:
            raise InputError(f"{path} is a second {network.name} network")
    recipes = {network.recipe for network in networks.values()}
    if len(recipes) > 1:
        raise InputError("SGAN and CCNN networks read different features, and cannot share a model")
    (recipe,) = recipes
    name = next(iter(networks)) if len(networks) == 1 else recipe
    specs = {key: network.spec for key, network in networks.items()}
    params = {
        "networks": {key: network.params for key, network in networks.items()},
        "stack": equal_shares(networks),
    }
    digests = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    with atomic_directory(output) as unfinished:
        checkpoint.save_model(unfinished, name, recipe, specs, params, {"imported_sha256": digests})
    return list(networks)


def _read(path: Path) -> Imported:
    path.stat()  # its error is plainer than HDF5's
    try:
        with h5py.File(path, "r") as file:
            network = recognise(*read_output_layer(file), path.name)
        module = build_ensemble({network.name: network.spec}).networks[network.name]
        expected = jax.eval_shape(module.init, jax.random.key(0), example_batch(network.recipe))["params"]
    except UnknownArchitecture as error:
        raise InputError(f"{path} is not an SGAN discriminator or a CCNN: {error}") from None
    except OSError as error:
        raise InputError(f"{path} is not a Keras .h5 file: {error}") from None
    except (LookupError, ValueError, TypeError, RecursionError):  # layers that run out, or lack a setting
        raise InputError(
            f"{path} is not an SGAN discriminator or a CCNN: its layers are arranged otherwise"
        ) from None
    if jax.tree.map(np.shape, expected) != jax.tree.map(np.shape, network.params):
        raise InputError(f"{path} is not an SGAN discriminator or a CCNN: its weights have other shapes")
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(network.params)):
        raise InputError(f"{path} has weights that are not finite")
    return network
