"""The page of one Candidate that belongs to no table, for `Candidate.plot`."""

import os

from matplotlib.figure import Figure

from pulsar_jax.candidate import Candidate
from pulsar_jax.inputs.loading import load_blocks
from pulsar_jax.model.explanation import Explanation
from pulsar_jax.model.model import Model, load_model
from pulsar_jax.shortlisting.numbers import facts_of
from pulsar_jax.shortlisting.page import Sheet, draw_page, page_style
from pulsar_jax.tables.scores import Scores

ModelOrPath = Model | str | os.PathLike[str]


def plot_candidate(candidate: Candidate, model: ModelOrPath, title: str) -> Figure:
    """One that the model cannot score is still drawn, with the cause."""
    model = model if isinstance(model, Model) else load_model(model)
    (explanation,) = model.explain_many([candidate])
    (block,) = load_blocks([[candidate]], model.recipe)
    if isinstance(explanation, Explanation):
        block.rows[0].logit = explanation.logit
    facts = facts_of(Scores.from_rows(block.rows), 0, candidate)
    with page_style():
        return draw_page(
            Sheet(title, facts, candidate, explanation, footer=f"Model {model.metadata.identity}")
        )
