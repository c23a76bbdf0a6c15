"""Training on labels alone, with cross-entropy."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import flax.linen as nn
import jax
import numpy as np
import optax

from pulsar_jax.features import example_batch
from pulsar_jax.training.batches import LABEL, BatchSampler
from pulsar_jax.training.made_up import with_made_up_negatives
from pulsar_jax.training.method import Examples, State


def views_and_labels(examples: Examples) -> tuple[dict[str, jax.Array], jax.Array]:
    return {name: column for name, column in examples.items() if name != LABEL}, examples[LABEL]


@dataclasses.dataclass(frozen=True)
class Supervised:
    """With `decay_steps`, the learning rate warms up and then falls to zero along a cosine."""

    losses: ClassVar[tuple[str, ...]] = ("supervised",)

    network: nn.Module
    recipe: str
    batch_size: int
    learning_rate: float
    weight_decay: float
    decay_steps: int | None
    made_up_share: float

    @classmethod
    def from_config(
        cls, network: nn.Module, name: str, config: Mapping[str, Any], steps: int
    ) -> "Supervised":
        optimizer = config["optimizer"]
        return cls(
            network,
            config["recipe"],
            config["batch_size"],
            optimizer["learning_rate"],
            optimizer["weight_decay"],
            steps if optimizer["cosine_decay"] else None,
            config.get("made_up_share", 0.0),
        )

    @property
    def _optimizer(self) -> optax.GradientTransformation:
        rate: optax.ScalarOrSchedule = self.learning_rate
        if self.decay_steps:
            rate = optax.warmup_cosine_decay_schedule(
                0, self.learning_rate, self.decay_steps // 25, self.decay_steps
            )
        return optax.adamw(rate, weight_decay=self.weight_decay)

    def init(self, key: jax.Array) -> State:
        params = self.network.init(key, example_batch(self.recipe))["params"]
        return {"params": params, "moments": self._optimizer.init(params)}

    def draw(self, sampler: BatchSampler, step: int) -> dict[str, np.ndarray]:
        return {"labelled": sampler.labelled(step, self.batch_size)}

    def columns(self, examples: Examples) -> Examples:
        return examples

    def loss_terms(self, params: Any, batch: Mapping[str, Examples], key: jax.Array) -> dict[str, jax.Array]:
        views, labels = views_and_labels(batch["labelled"])
        if self.made_up_share:
            views = with_made_up_negatives(views, labels, self.made_up_share, jax.random.fold_in(key, 1))
        logits = self.network.apply({"params": params}, views, jax.random.bits(key))
        return {"supervised": optax.sigmoid_binary_cross_entropy(logits, labels).mean()}

    def step(
        self, state: State, batch: Mapping[str, Examples], key: jax.Array
    ) -> tuple[State, dict[str, jax.Array]]:
        def total(params: Any) -> tuple[Any, dict[str, jax.Array]]:
            terms = self.loss_terms(params, batch, key)
            return sum(terms.values()), terms

        gradient, terms = jax.grad(total, has_aux=True)(state["params"])
        updates, moments = self._optimizer.update(gradient, state["moments"], state["params"])
        return {"params": optax.apply_updates(state["params"], updates), "moments": moments}, terms

    def samples(self, state: State, rng: np.random.Generator, count: int) -> None:
        return None
