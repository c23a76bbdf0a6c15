"""Adapting a trained network to a survey: its few labels, its unlabelled candidates, and rehearsal."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from pulsar_jax.training.batches import BatchSampler
from pulsar_jax.training.method import Examples
from pulsar_jax.training.supervised import Supervised, views_and_labels


@dataclasses.dataclass(frozen=True)
class Adapt(Supervised):
    """Three losses, on a batch of simulated candidates and on a quarter and a half batch from the survey.

    Rehearsing simulated candidates keeps what the network knew of pulsars, of which the labels may hold none.
    Unlabelled candidates teach through FixMatch (Sohn et al. 2020): a confident verdict on a candidate
    is the target for a noisy copy of it, which spreads each label to the candidates that resemble it.
    """

    losses: ClassVar[tuple[str, ...]] = ("rehearsal", "supervised", "consistency")

    noise: float = 0.0
    confidence: float = 1.0
    consistency_weight: float = 0.0

    @classmethod
    def from_config(cls, network: nn.Module, name: str, config: Mapping[str, Any], steps: int) -> "Adapt":
        base = Supervised.from_config(network, name, config, steps)
        return cls(**vars(base), **config["adapt"])

    def draw(self, sampler: BatchSampler, step: int) -> dict[str, np.ndarray]:
        return {
            "simulated": sampler.rehearsal(step, self.batch_size),
            "labelled": sampler.labelled(step, self.batch_size // 4, balanced=False),
            "unlabelled": sampler.any(step, self.batch_size // 2),
        }

    def loss_terms(self, params: Any, batch: Mapping[str, Examples], key: jax.Array) -> dict[str, jax.Array]:
        (simulated, simulated_labels), (labelled, labels), (unlabelled, _) = (
            views_and_labels(batch[role]) for role in ("simulated", "labelled", "unlabelled")
        )
        keys = jax.random.split(key, len(labelled) + 1)
        survey = jax.tree.map(lambda *views: jnp.concatenate(views), labelled, unlabelled)
        noisy = {
            name: view + self.noise * jax.random.uniform(each, view.shape, minval=-(3**0.5), maxval=3**0.5)
            for (name, view), each in zip(sorted(survey.items()), keys[1:], strict=True)
        }
        views = jax.tree.map(lambda *views: jnp.concatenate(views), simulated, noisy)
        logits = self.network.apply({"params": params}, views, jax.random.bits(keys[0]))
        verdicts: Any = jax.lax.stop_gradient(self.network.apply({"params": params}, unlabelled))
        targets = jnp.concatenate([simulated_labels, labels, verdicts > 0])
        rehearsal, supervised, consistency = jnp.split(
            optax.sigmoid_binary_cross_entropy(logits, targets),
            [len(simulated_labels), len(simulated_labels) + len(labels)],
        )
        confident = jax.nn.sigmoid(jnp.abs(verdicts)) > self.confidence
        return {
            "rehearsal": rehearsal.mean(),
            "supervised": supervised.mean(),
            "consistency": self.consistency_weight * (consistency * confident).mean(),
        }
