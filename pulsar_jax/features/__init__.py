"""A Candidate to the four views that networks see, by recipe.

A recipe is a module with `SHAPES` and `extract(candidates)`, listed in `_RECIPES`.
"""

import math
from collections.abc import Mapping, Sequence
from types import ModuleType

import numpy as np

from pulsar_jax.candidate import Candidate
from pulsar_jax.errors import CandidateError, InputError
from pulsar_jax.features import ccnn, matched, sgan, weighted
from pulsar_jax.features.measured import measure
from pulsar_jax.features.snr import Boxcar, best_boxcars

VIEWS = ("pulse_profile", "dm_curve", "time_phase", "freq_phase")
_RECIPES = {"weighted": weighted, "matched": matched, "sgan": sgan, "ccnn": ccnn}
RECIPE_NAMES = tuple(_RECIPES)

Views = Mapping[str, np.ndarray | None]
"""One candidate's views. None marks a view that its file cannot supply."""
Batch = dict[str, np.ndarray]
"""Many candidates' views, batch axis first. NaN marks a missing view."""

_WHY_MISSING = {
    "time_phase": "it has a single subint",
    "freq_phase": "it has no subbands",
    "dm_curve": "it has no subbands",
}


def extract_features(candidate: Candidate, recipe: str) -> dict[str, np.ndarray | None]:
    """The four float32 views of a candidate, with None for any that it cannot supply."""
    (views,) = extract_many([candidate], recipe)
    require_views(views, needed=())
    return views


def extract_many(candidates: Sequence[Candidate], recipe: str) -> list[dict[str, np.ndarray | None]]:
    """Faster than one at a time. Pass each result that may come from a file to `require_views`."""
    with np.errstate(all="ignore"):
        return _recipe(recipe).extract(candidates)


def extract_with_snr(
    candidates: Sequence[Candidate], recipe: str
) -> tuple[list[dict[str, np.ndarray | None]], list[Boxcar]]:
    """As `extract_many`, with each candidate's S/N. The `weighted` recipe shares that work."""
    measured = measure(candidates)
    shares_work = _recipe(recipe) is weighted
    views = weighted.from_measured(measured) if shares_work else extract_many(candidates, recipe)
    return views, best_boxcars(measured)


def view_shapes(recipe: str) -> dict[str, tuple[int, ...]]:
    return _recipe(recipe).SHAPES


def example_batch(recipe: str) -> Batch:
    """One candidate's worth of zeros, to give a network its shapes."""
    return {name: np.zeros((1, *shape), np.float32) for name, shape in view_shapes(recipe).items()}


def stack_views(views: Sequence[Views], recipe: str) -> Batch:
    """Many candidates' views as the arrays that `Model.predict` takes."""
    batch = {name: np.empty((len(views), *shape), np.float32) for name, shape in view_shapes(recipe).items()}
    for name, stacked in batch.items():
        for row, candidate_views in enumerate(views):
            stacked[row] = np.nan if candidate_views[name] is None else candidate_views[name]
    return batch


def require_views(views: Views, needed: Sequence[str]) -> None:
    if not math.isfinite(sum(view.sum() for view in views.values() if view is not None)):
        raise CandidateError("the data are too extreme to give finite features")
    if missing := [name for name in needed if views[name] is None]:
        reasons = " and ".join(dict.fromkeys(_WHY_MISSING[name] for name in missing))
        raise CandidateError(f"missing {' and '.join(missing)} that the model needs: {reasons}")


def _recipe(name: str) -> ModuleType:
    if name not in _RECIPES:
        raise InputError(f"unknown recipe {name!r}: choose from {', '.join(_RECIPES)}")
    return _RECIPES[name]
