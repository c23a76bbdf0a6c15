"""Pick the pulsars out of a radio survey's folded candidates."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pulsar_jax.candidate import Candidate
    from pulsar_jax.errors import CandidateError, InputError
    from pulsar_jax.features import extract_features, stack_views
    from pulsar_jax.formats import read
    from pulsar_jax.model.model import Model, load_model

__all__ = [
    "Candidate",
    "CandidateError",
    "InputError",
    "Model",
    "extract_features",
    "load_model",
    "read",
    "stack_views",
]

# Imported on first use, so that a process that only reads files never loads JAX.
_HOMES = {
    "Candidate": "candidate",
    "CandidateError": "errors",
    "InputError": "errors",
    "Model": "model.model",
    "extract_features": "features",
    "load_model": "model.model",
    "read": "formats",
    "stack_views": "features",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
