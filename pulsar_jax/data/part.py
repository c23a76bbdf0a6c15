"""Some rows of a source of views, and their labels."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from pulsar_jax.features import Batch
from pulsar_jax.randomness import host_rng

_BLOCK = 4096


@dataclasses.dataclass(frozen=True)
class Part:
    source: Callable[[np.ndarray], Batch]
    rows: np.ndarray
    labels: np.ndarray
    fingerprint: list[float]
    simulated: bool

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def classes(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the non-pulsars, and of the pulsars."""
        return np.flatnonzero(self.labels == 0), np.flatnonzero(self.labels == 1)

    def views(self, positions: np.ndarray) -> Batch:
        return self.source(self.rows[positions])

    def subset(self, mask: np.ndarray) -> "Part":
        return dataclasses.replace(self, rows=self.rows[mask], labels=self.labels[mask])

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Each row's fold, with each class spread evenly over them."""
        order, folds = host_rng(seed, "folds").permutation(len(self)), np.empty(len(self), int)
        folds[order[np.argsort(self.labels[order], kind="stable")]] = np.arange(len(self)) % count
        return folds

    def map(self, function: Callable[[Batch], np.ndarray]) -> np.ndarray:
        """Applies a function to all the views, a block at a time."""
        blocks = np.split(np.arange(len(self)), range(_BLOCK, len(self), _BLOCK))
        return np.concatenate([function(self.views(block)) for block in blocks])
