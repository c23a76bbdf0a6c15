"""Fine-tuning that must earn its place: cross-validation decides whether the starting model is replaced."""

import dataclasses
import json
import math
from typing import Any

import numpy as np

from pulsar_jax.datasets.splits import Splits
from pulsar_jax.evaluation.report import summarise_logits
from pulsar_jax.model import checkpoint
from pulsar_jax.model.model import Model
from pulsar_jax.runtime.files import write_json
from pulsar_jax.runtime.progress import progress
from pulsar_jax.tables.scores import probability
from pulsar_jax.training.config import Config
from pulsar_jax.training.loop import run_to_end, train_in
from pulsar_jax.training.stacking import Stacking
from pulsar_jax.training.trainer import Trainer
from pulsar_jax.training.workdir import Workdir

_MISS_COST = 5  # in false positives
_STANDARD_ERRORS = 1.645  # a one-sided test at 5%


def finetune(config: Config, workdir: Workdir, splits: Splits, start: Model) -> str:
    """Leaves the better model in the workdir, and gives the before and after."""
    record = workdir.path / "cross_validation.json"
    stacking = Stacking(config, splits, start)
    if not record.exists():
        before = splits.labelled.map(start.unchecked_logits)
        after = _held_out_logits(config, splits, start, stacking)
        write_json(record, compare(splits.labelled.labels, before, after))
    result = json.loads(record.read_text())
    if result["gain"]:
        train_in(workdir, config, splits, stacking)
    else:
        kept = start.metadata
        checkpoint.save_model(
            workdir.model, kept.name, kept.recipe, kept.networks, start.params, kept.provenance
        )
    return _describe(result)


def compare(labels: np.ndarray, before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
    """A gain is fewer errors, and a squared error that is lower by more than chance. Misses weigh more."""
    costs = np.where(labels == 1, _MISS_COST, 1)
    saved = costs * (_squared_errors(before, labels) - _squared_errors(after, labels))
    standard_error = saved.std() / math.sqrt(len(saved))
    fewer_errors = costs @ ((after >= 0) != labels) < costs @ ((before >= 0) != labels)
    return {
        "before": summarise_logits(labels, before),
        "after": summarise_logits(labels, after),
        "gain": bool(fewer_errors and saved.mean() > _STANDARD_ERRORS * standard_error),
    }


def _squared_errors(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (probability(logits) - labels) ** 2


def _held_out_logits(config: Config, splits: Splits, start: Model, stacking: Stacking) -> np.ndarray:
    """Each labelled candidate's logit from a model that was fine-tuned without it."""
    labelled = splits.labelled
    logits = np.empty(len(labelled), np.float32)
    rounds = labelled.cross_validation_rounds(config.folds, config.seed)
    with progress("cross-validating", len(rounds), "round") as bar:
        for held_out in rounds:
            trainer = Trainer(config, dataclasses.replace(splits, labelled=labelled.subset(~held_out)))
            state = run_to_end(trainer, trainer.first_state(start.params["networks"]))
            model = Model(start.metadata, stacking.model_params(state.best))
            logits[held_out] = labelled.subset(held_out).map(model.unchecked_logits)
            bar.update()
    return logits


def _describe(result: dict[str, Any]) -> str:
    lines = [
        "cross-validated on {candidates} labels, {pulsars} of them pulsars:".format(**result["before"]),
        f"{'':8}missed  false positives  average precision",
    ]
    for name in ("before", "after"):
        figures = result[name]
        precision = (
            "undefined" if figures["average_precision"] is None else f"{figures['average_precision']:.3f}"
        )
        lines.append(
            f"  {name:<6}{figures['false_negatives']:>6}{figures['false_positives']:>17}{precision:>19}"
        )
    lines.append(
        "the adapted model is kept" if result["gain"] else "no gain beyond chance: the starting model is kept"
    )
    return "\n".join(lines) + "\n"
