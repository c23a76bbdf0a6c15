"""Some rows of a source of views, and their labels."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import numpy as np

from pulsar_jax.features import Batch
from pulsar_jax.runtime.randomness import numpy_rng

Source = Callable[[np.ndarray], Batch]
"""Gives the views of the rows that it is asked for."""

_BLOCK = 4096


@dataclasses.dataclass(frozen=True)
class Part:
    source: Source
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

    def cross_validation_rounds(self, count: int, seed: int) -> list[np.ndarray]:
        """The rows that each round holds out, as masks. Each class is spread evenly over them."""
        shuffled = numpy_rng(seed, "folds").permutation(len(self))
        by_class = shuffled[np.argsort(self.labels[shuffled], kind="stable")]
        round_of = np.empty(len(self), int)
        round_of[by_class] = np.arange(len(self)) % count
        return [round_of == number for number in range(count)]

    def map(self, function: Callable[[Batch], np.ndarray]) -> np.ndarray:
        """Applies a function to all the views, a block at a time."""
        return np.concatenate([function(self.views(block)) for block in position_blocks(len(self))])


def position_blocks(count: int) -> list[np.ndarray]:
    """The positions up to `count`, in blocks whose views fit in memory."""
    return np.split(np.arange(count), range(_BLOCK, count, _BLOCK))


def gather(sources: Sequence[Source], owners: np.ndarray, positions: np.ndarray) -> Batch:
    """Each row from its owner among the sources, at its position there."""
    if len(sources) == 1 and positions.ndim == 1:
        return sources[0](positions)
    gathered = Batch()
    for owner in np.unique(owners) if owners.size else [0]:
        chosen = owners == owner
        for name, values in sources[owner](positions[chosen]).items():
            if name not in gathered:
                gathered[name] = np.empty(owners.shape + values.shape[1:], values.dtype)
            gathered[name][chosen] = values
    return gathered
