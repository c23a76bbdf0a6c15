"""The SGAN authors' features: four files `<stem>_<view>.npy`, which go by the name `<stem>.pfd`."""

import math
import os

import numpy as np

from pulsar_jax.errors import CandidateError
from pulsar_jax.features import VIEWS, view_shapes

_RECIPE = "sgan"
_ENDINGS = tuple(f"_{view}.npy" for view in VIEWS)


def input_name(path: str) -> str:
    """The name that a feature file goes by. Any other path is its own name."""
    if not path.endswith(_ENDINGS):
        return path
    return next(path.removesuffix(ending) for ending in _ENDINGS if path.endswith(ending)) + ".pfd"


def stands_for(name: str) -> list[str]:
    """The four feature files behind a name, if it has any and is not a file itself."""
    if not name.endswith(".pfd") or os.path.lexists(name):
        return []
    paths = [name.removesuffix(".pfd") + ending for ending in _ENDINGS]
    return paths if any(map(os.path.lexists, paths)) else []


def files_behind(name: str) -> list[str]:
    return stands_for(name) or [name]


def read_views(paths: list[str], recipe: str) -> dict[str, np.ndarray | None]:
    if recipe != _RECIPE:
        raise CandidateError(f"its .npy features are in the {_RECIPE} recipe, and the model needs {recipe}")
    shapes = view_shapes(recipe)
    return {view: _read_view(path, shapes[view]) for view, path in zip(VIEWS, paths, strict=True)}


def _read_view(path: str, shape: tuple[int, ...]) -> np.ndarray:
    name = f"feature file {os.path.basename(path)}"
    if not os.path.isfile(path):
        raise CandidateError(f"{name} is missing")
    try:
        # Mapped first, so that a header's claims allocate nothing. A pickle cannot be mapped.
        stored: np.ndarray = np.lib.format.open_memmap(path, mode="r")
        if stored.size == math.prod(shape):  # touching the map of a file being rewritten is fatal
            stored = np.load(path, allow_pickle=False)
    except Exception as error:  # NumPy's header parser raises many kinds
        raise CandidateError(f"{name} cannot be read: {error}") from None
    if stored.dtype.kind not in "fiu" or stored.size != math.prod(shape):
        raise CandidateError(f"{name} holds {stored.size} of {stored.dtype}, not {math.prod(shape)} numbers")
    with np.errstate(over="ignore"):
        view = np.array(stored, np.float32).reshape(shape)
    if not np.isfinite(view).all() or not view.any():
        raise CandidateError(f"{name} holds NaN or infinite values, or is all zero")
    return view
