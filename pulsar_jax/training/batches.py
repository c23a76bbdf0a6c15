"""Which candidates a step trains on: a function of the seed and the step's number alone."""

import functools

import numpy as np

from pulsar_jax.data.part import Part
from pulsar_jax.data.splits import Splits
from pulsar_jax.features import Batch
from pulsar_jax.randomness import host_rng


class BatchSampler:
    def __init__(self, splits: Splits, seed: int) -> None:
        self._splits, self._seed = splits, seed
        # Each network asks for the same batch in turn.
        self.labelled = functools.lru_cache(1)(self._labelled)
        self.any = functools.lru_cache(1)(self._any)
        self._order = functools.lru_cache(8)(self._shuffle)

    def rng(self, purpose: str, step: int) -> np.random.Generator:
        return host_rng(self._seed, purpose, step)

    def rehearsal(self, step: int, size: int) -> tuple[Batch, np.ndarray]:
        """Simulated views and labels, for a network that is being adapted to real ones."""
        assert self._splits.rehearsal is not None
        return self._balanced("rehearsal", self._splits.rehearsal, step, size)

    def _labelled(self, step: int, size: int, balanced: bool = True) -> tuple[Batch, np.ndarray]:
        part = self._splits.labelled
        if balanced:
            return self._balanced("labelled", part, step, size)
        positions = self._draw("labelled", len(part), step, size)
        return part.views(positions), part.labels[positions].astype(np.int32)

    def _balanced(self, purpose: str, part: Part, step: int, size: int) -> tuple[Batch, np.ndarray]:
        """Half pulsars, however rare those are."""
        positions = np.concatenate(
            [
                members[self._draw(f"{purpose} {label}", len(members), step, size // 2)]
                for label, members in enumerate(part.classes)
            ]
        )
        return part.views(positions), part.labels[positions].astype(np.int32)

    def _any(self, step: int, size: int) -> Batch:
        """Views of training candidates, labelled or not."""
        labelled, unlabelled = self._splits.labelled, self._splits.unlabelled
        rows = self._draw("any", len(labelled) + len(unlabelled), step, size)
        first = labelled.views(rows[rows < len(labelled)])
        second = unlabelled.views(rows[rows >= len(labelled)] - len(labelled))
        return {view: np.concatenate([first[view], second[view]]) for view in first}

    def _draw(self, purpose: str, population: int, step: int, size: int) -> np.ndarray:
        """The step's stretch of an endless series of shuffles."""
        passes, offsets = np.divmod(np.arange(step * size, (step + 1) * size), population)
        return np.concatenate(
            [
                self._order(purpose, population, int(each))[offsets[passes == each]]
                for each in np.unique(passes)
            ]
        )

    def _shuffle(self, purpose: str, population: int, number: int) -> np.ndarray:
        return self.rng(purpose, number).permutation(population)
