"""Judges networks on validation data, and combines the best of each."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

# What makes one epoch better than another. On a few labels accuracy often ties, and then the loss decides.
MERITS: dict[str, Callable[[float, float, int], tuple[float, ...]]] = {
    "best_accuracy": lambda accuracy, loss, epoch: (accuracy, -loss),
    "best_loss": lambda accuracy, loss, epoch: (-loss,),
    "last": lambda accuracy, loss, epoch: (epoch,),
}


def balanced_accuracy_and_loss(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The two classes count equally, however rare pulsars are."""
    margins = [(2.0 * label - 1) * logits[labels == label].astype(np.float64) for label in np.unique(labels)]
    accuracy = np.mean([np.mean(margin > 0) for margin in margins])
    return float(accuracy), float(np.mean([np.logaddexp(0, -margin).mean() for margin in margins]))


def fit_stack(logits: Mapping[str, np.ndarray], labels: np.ndarray, prior_odds: float) -> dict[str, Any]:
    """An L2 logistic regression over the networks' logits, on candidates that they did not train on.

    It weighs the classes equally, and then assumes `prior_odds` of a pulsar.
    """
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    regression.fit(np.stack(list(logits.values()), axis=1, dtype=np.float64), labels)
    return {
        "weights": dict(zip(logits, regression.coef_[0], strict=True)),
        "bias": regression.intercept_[0] + np.log(prior_odds),
    }
