"""Fine-tuning that must earn its place: cross-validation decides whether the starting model is replaced."""

import dataclasses
import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pulsar_jax import checkpoint
from pulsar_jax.data.injected import injected_pulsars
from pulsar_jax.data.splits import Splits
from pulsar_jax.evaluation.report import summarise_logits
from pulsar_jax.output import progress, write_json
from pulsar_jax.scoring.layouts import probability
from pulsar_jax.scoring.model import Model
from pulsar_jax.training.config import Config
from pulsar_jax.training.loop import run_to_end
from pulsar_jax.training.trainer import Trainer
from pulsar_jax.training.workdir import Workdir

Restack = Callable[[Any], Any]

_RECALL_PULSARS, _FEWEST_INJECTED = 2000, 100
_MISS_COST = 5  # in false positives
_STANDARD_ERRORS = 1.645  # a one-sided test at 5%


def finetune(config: Config, workdir: Workdir, splits: Splits, start: Model, data: Sequence[str]) -> str:
    """Leaves the better model in the workdir, and gives the before and after."""
    record, restack = workdir.path / "cross_validation.json", _keeping_recall(config, splits, start, data)
    if not record.exists():
        before = splits.labelled.map(start.unchecked_logits)
        after = _held_out_logits(config, splits, start, restack)
        write_json(record, compare(splits.labelled.labels, before, after))
    result = json.loads(record.read_text())
    if result["gain"]:
        run_to_end(Trainer(config, splits, start.params, restack), workdir)
    else:
        kept = start.metadata
        checkpoint.save_model(
            workdir.model, kept.name, kept.recipe, kept.networks, start.params, kept.provenance
        )
    return _describe(result)


def compare(labels: np.ndarray, before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
    """A gain is fewer errors, and a squared error that is lower by more than chance. Misses weigh more."""
    costs = np.where(labels == 1, _MISS_COST, 1)
    saved = costs * ((probability(before) - labels) ** 2 - (probability(after) - labels) ** 2)
    fixed = costs @ (((before >= 0) != labels).astype(int) - ((after >= 0) != labels))
    return {
        "before": summarise_logits(labels, before),
        "after": summarise_logits(labels, after),
        "gain": bool(fixed > 0 and saved.mean() > _STANDARD_ERRORS * saved.std() / math.sqrt(len(saved))),
    }


def _keeping_recall(config: Config, splits: Splits, start: Model, data: Sequence[str]) -> Restack:
    """Raises an adapted model's scores until it passes as many simulated pulsars as the starting one.

    Labels that are nearly all interference lower the scores of faint pulsars too, and cannot show it.
    """
    assert splits.rehearsal is not None
    count, stack = min(_RECALL_PULSARS, len(splits.rehearsal.classes[1])), start.params["stack"]
    plain = splits.rehearsal.views(splits.rehearsal.classes[1][:count])
    injected = injected_pulsars(data, count, config["seed"], start.recipe, start.metadata.needs)
    samples = [plain, injected] if len(injected["pulse_profile"]) >= _FEWEST_INJECTED else [plain]
    missed = [np.mean(start.unchecked_logits(views) < 0) for views in samples]

    def restack(networks: Any) -> Any:
        adapted = Model(start.metadata, {"networks": networks, "stack": stack})
        lowest = min(map(np.quantile, map(adapted.unchecked_logits, samples), missed))
        return stack | {"bias": np.float32(stack.get("bias", 0) - min(lowest, 0))}

    return restack


def _held_out_logits(config: Config, splits: Splits, start: Model, restack: Restack) -> np.ndarray:
    """Each labelled candidate's logit from a model that was adapted without it."""
    labelled, folds = splits.labelled, config["folds"]
    fold_of = labelled.folds(folds, config["seed"])
    logits = np.empty(len(labelled), np.float32)
    with progress("cross-validating", folds, "fold") as bar:
        for fold in range(folds):
            held = fold_of == fold
            trainer = Trainer(
                config, dataclasses.replace(splits, labelled=labelled.subset(~held)), start.params
            )
            trainer.start()
            done = 0
            while done < trainer.total_steps:
                done = trainer.advance(done)
            params = {"networks": trainer.current_params(), "stack": restack(trainer.current_params())}
            logits[held] = labelled.subset(held).map(Model(start.metadata, params).unchecked_logits)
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
