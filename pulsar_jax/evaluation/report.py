"""Metrics as a table for people and as JSON for programs."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulsar_jax.data.join import join_labels
from pulsar_jax.data.labels import UNLABELLED, read_labels
from pulsar_jax.errors import InputError
from pulsar_jax.evaluation.metrics import TITLES, confusion, metrics
from pulsar_jax.evaluation.scores_file import read_scores
from pulsar_jax.output import write_json


def evaluate_files(
    score_files: Sequence[str], label_sources: Sequence[str], threshold: float, output: Path | None
) -> str:
    scores = read_scores(score_files)
    labels, unmatched = join_labels(read_labels(label_sources), scores.paths)
    scored, labelled = ~np.isnan(scores.score), labels != UNLABELLED
    used = scored & labelled
    if not used.any():
        raise InputError(f"no candidate in {', '.join(score_files)} has both a score and a label")
    result = summarise(labels[used], scores.score[used], scores.ranking[used], threshold)
    result["left_out"] = left_out = {
        "unscored": int((~scored).sum()),
        "unscored_pulsars": int((~scored & (labels == 1)).sum()),
        "unlabelled": int((scored & ~labelled).sum()),
        "labels_without_a_row": unmatched,
    }
    if output:
        write_json(output / "metrics.json", result)
    return format_summary(result) + (
        "left out: {unscored} unscored ({unscored_pulsars} of them pulsars), {unlabelled} unlabelled, "
        "{labels_without_a_row} labels without a row\n"
    ).format(**left_out)


def summarise(
    labels: np.ndarray, scores: np.ndarray, ranking: np.ndarray, threshold: float
) -> dict[str, Any]:
    predicted = scores >= threshold
    values = metrics(labels, predicted, ranking)
    return {
        "candidates": len(labels),
        "pulsars": int(labels.sum()),
        "threshold": threshold,
        **confusion(labels, predicted),
        **{name: None if math.isnan(value) else value for name, value in values.items()},
    }


def format_summary(result: dict[str, Any]) -> str:
    lines = [
        "{candidates} candidates, {pulsars} of them pulsars, at threshold {threshold:g}: "
        "{false_negatives} missed, {false_positives} false positives".format(**result)
    ]
    for name, title in TITLES.items():
        lines.append(f"  {title:<21}" + ("undefined" if result[name] is None else f"{result[name]:.3f}"))
    return "\n".join(lines) + "\n"
