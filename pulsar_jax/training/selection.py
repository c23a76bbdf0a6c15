"""Judges networks on validation data: which epoch to keep, and when to stop."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from pulsar_jax.datasets.part import Part
from pulsar_jax.model.chunks import logits_of_arrays
from pulsar_jax.model.ensemble import Ensemble
from pulsar_jax.runtime import devices, processes
from pulsar_jax.training.config import Keep
from pulsar_jax.training.state import Best


@dataclasses.dataclass(frozen=True)
class Selection:
    networks: Mapping[str, nn.Module]
    validation: Part
    keep: Keep
    patience: int

    def validate(self, name: str, params: Any, epoch: int) -> Best:
        # Processes that round differently must still stop at the same epoch.
        logits = processes.from_first(part_logits(self.networks[name], params, self.validation))
        if not np.isfinite(logits).all():
            raise FloatingPointError(f"the validation loss of {name} is not finite in epoch {epoch}")
        return Best(jax.tree.map(np.array, params), logits, np.array(epoch, np.int32))

    def figures(self, validated: Best) -> tuple[float, float]:
        return balanced_accuracy_and_loss(validated.logits, self.validation.labels)

    def better(self, earlier: Best, latest: Best) -> Best:
        return latest if not earlier.epoch or self._merit(latest) > self._merit(earlier) else earlier

    def goes_on(self, best: Best, epochs_done: int) -> bool:
        return not self.patience or epochs_done - int(best.epoch) < self.patience

    def _merit(self, validated: Best) -> tuple[float, ...]:
        accuracy, loss = self.figures(validated)
        merits = {
            "best_accuracy": (accuracy, -loss),  # on a few labels accuracy often ties
            "best_loss": (-loss,),
            "last": (int(validated.epoch),),
        }
        return merits[self.keep]


def balanced_accuracy_and_loss(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The two classes count equally, however rare pulsars are."""
    margins = [(2.0 * label - 1) * logits[labels == label].astype(np.float64) for label in np.unique(labels)]
    accuracy = np.mean([np.mean(margin > 0) for margin in margins])
    loss = np.mean([np.logaddexp(0, -margin).mean() for margin in margins])
    return float(accuracy), float(loss)


def part_logits(network: nn.Module, params: Any, part: Part) -> np.ndarray:
    """One network's logits, before any stacking."""
    alone = {"networks": {"": {"params": params}}, "stack": {"weights": {"": 1.0}, "bias": 0.0}}
    variables = devices.replicate_locally(alone)
    return part.map(functools.partial(logits_of_arrays, Ensemble({"": network}), variables))
