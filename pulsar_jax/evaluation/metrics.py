"""The seven metrics of Balakrishnan et al. (2021, section 2.7), and average precision."""

import math

import numpy as np

TITLES = {
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
    "f_score": "F-score",
    "false_positive_rate": "false-positive rate",
    "specificity": "specificity",
    "g_mean": "G-mean",
    "average_precision": "average precision",
}


def confusion(labels: np.ndarray, predicted: np.ndarray) -> dict[str, int]:
    names = ("true_negatives", "false_positives", "false_negatives", "true_positives")
    return dict(zip(names, np.bincount(2 * labels + predicted, minlength=4).tolist(), strict=True))


def metrics(labels: np.ndarray, predicted: np.ndarray, ranking: np.ndarray) -> dict[str, float]:
    """NaN where a metric is undefined, as precision is when nothing is called a pulsar."""
    from sklearn.metrics import average_precision_score

    tn, fp, fn, tp = confusion(labels, predicted).values()
    recall, specificity = _ratio(tp, tp + fn), _ratio(tn, tn + fp)
    return {
        "accuracy": _ratio(tp + tn, len(labels)),
        "precision": _ratio(tp, tp + fp),
        "recall": recall,
        "f_score": _ratio(2 * tp, 2 * tp + fp + fn),
        "false_positive_rate": _ratio(fp, fp + tn),
        "specificity": specificity,
        "g_mean": math.sqrt(recall * specificity),  # the paper's formula has a stray 2; its tables do not
        "average_precision": float(average_precision_score(labels, ranking)) if tp + fn else math.nan,
    }


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
