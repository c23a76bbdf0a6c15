"""Explains the rows of a scores table for a command, but only with the model that made them."""

import numpy as np

from pulsar_jax.model.explanation import Explanation
from pulsar_jax.model.metadata import Metadata, find_model
from pulsar_jax.model.placement import configure_for
from pulsar_jax.tables.scores import Scores

# How closely a model must repeat a row's logit. Where the row names no model, that is the only evidence.
_WITH_A_NAME = 0.5  # allows for bfloat16
_WITHOUT_A_NAME = 0.01


def could_have_made(metadata: Metadata, scores: Scores) -> np.ndarray:
    """For each row, whether it names this model or, as in release 0.1.0's files, names none."""
    return (scores.model == metadata.identity) | (scores.model == "")


def explain_rows(scores: Scores, model: str = "default") -> list[Explanation | str]:
    """For each row, its explanation or the cause of its having none. An explanation fits the row's score."""
    results: list[Explanation | str] = [
        f"it was scored by {name}: give that as --model" for name in scores.model
    ]
    _, metadata = find_model(model)
    rows = np.flatnonzero(could_have_made(metadata, scores))
    if rows.size:
        from pulsar_jax.model.model import load_model

        configure_for(metadata, len(rows))
        logits = scores.log_odds()
        for row, result in zip(rows, load_model(model).explain_many(scores.path[rows]), strict=True):
            results[row] = _if_it_fits(result, logits[row], is_named=bool(scores.model[row]))
    return results


def _if_it_fits(result: Explanation | str, logit: float, is_named: bool) -> Explanation | str:
    if isinstance(result, str) or abs(result.logit - logit) <= (
        _WITH_A_NAME if is_named else _WITHOUT_A_NAME
    ):
        return result
    if is_named:
        return "the file has changed since it was scored"
    return "this model does not repeat its score: give the one that made it as --model"
