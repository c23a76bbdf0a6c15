"""PICS (Zhu et al. 2014) and PICS-ResNet (Wang et al. 2019), retrained as the papers' comparators.

Each has classifiers for every view under a logistic regression. The panels' networks go through the
product's own training loop, and the rest is scikit-learn.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from pulsar_jax.datasets.part import Part
from pulsar_jax.datasets.splits import Splits
from pulsar_jax.networks.kernels.convolution import Conv
from pulsar_jax.training.config_file import load_config
from pulsar_jax.training.loop import run_to_end
from pulsar_jax.training.selection import part_logits
from pulsar_jax.training.stacking import fit_stack
from pulsar_jax.training.trainer import Trainer

_CURVES, _PANELS = ("pulse_profile", "dm_curve"), ("time_phase", "freq_phase")
_PRINCIPAL_COMPONENTS = 24


class PanelNetwork(nn.Module):
    """PICS's two-layer CNN, or with `residual` a stage of one residual block for each width."""

    view: str
    channels: tuple[int, ...]
    residual: bool
    cpu_chunk: ClassVar[int] = 16

    @property
    def views(self) -> tuple[str, ...]:
        return (self.view,)

    @nn.compact
    def __call__(self, batch: Mapping[str, jax.Array], dropout_seed: jax.Array | None = None) -> jax.Array:
        x = jnp.moveaxis(batch[self.view], 0, -1)[..., None]
        for features in self.channels:
            x = nn.relu(Conv(features, 3 if self.residual else 7, pool=True)(x))
            if self.residual:
                x = nn.relu(x + Conv(features, 3)(nn.relu(nn.LayerNorm()(Conv(features, 3)(x)))))
        if self.residual:
            return nn.Dense(1)(x.mean(axis=(0, 1)))[:, 0]
        return nn.Dense(1)(nn.relu(nn.Dense(64)(jnp.moveaxis(x, 2, 0).reshape(x.shape[2], -1))))[:, 0]


def pics_logits(splits: Splits, residual: bool, overrides: Mapping[str, str]) -> np.ndarray:
    """On the test data. `overrides` are to the supervised config."""
    channels = (16, 32, 64) if residual else (16, 32)
    networks = {view: PanelNetwork(view, channels, residual) for view in sorted(_PANELS)}
    trainer = Trainer(load_config("supervised", overrides), splits, networks)
    best = run_to_end(trainer, trainer.first_state()).best

    classifiers: dict[tuple[str, str], Any] = {
        (view, "svm"): SVC(class_weight="balanced") for view in _CURVES
    }
    if not residual:
        components = min(_PRINCIPAL_COMPONENTS, len(splits.labelled))
        for view in _CURVES:
            classifiers[view, "network"] = MLPClassifier(
                (25,), solver="lbfgs", alpha=1.0, max_iter=2000, random_state=0
            )
        for view in _PANELS:
            classifiers[view, "svm"] = make_pipeline(
                PCA(components, random_state=0), SVC(class_weight="balanced")
            )
    for (view, _), classifier in classifiers.items():
        classifier.fit(_flat(splits.labelled, view), splits.labelled.labels)

    def first_layer(part: Part) -> dict[str, np.ndarray]:
        panels = {view: part_logits(network, best[view].params, part) for view, network in networks.items()}
        return panels | {
            f"{view} {kind}": each.decision_function(_flat(part, view))
            if kind == "svm"
            else each.predict_proba(_flat(part, view))[:, 1]
            for (view, kind), each in classifiers.items()
        }

    stack = fit_stack(first_layer(splits.validation), splits.validation.labels, prior_odds=1)
    return stack["bias"] + sum(
        stack["weights"][name] * values for name, values in first_layer(splits.test).items()
    )


def _flat(part: Part, view: str) -> np.ndarray:
    return part.map(lambda batch: batch[view].reshape(len(batch[view]), -1))
