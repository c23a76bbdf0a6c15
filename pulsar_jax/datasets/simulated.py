"""The simulated survey as training data: drawn by index when first needed."""

import functools
from collections.abc import Sequence

import numpy as np

from pulsar_jax import simulation
from pulsar_jax.datasets.signatures import flatten_views
from pulsar_jax.datasets.store import Store
from pulsar_jax.features import Batch, extract_many, stack_views
from pulsar_jax.inputs.loading import in_blocks
from pulsar_jax.runtime.progress import progress
from pulsar_jax.runtime.workers import map_in_order
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.storage import as_stored

# Each part has its own range of indices, beyond any that `simulate` writes. So files never overlap
# training data, and a part keeps its candidates when another part's size changes.
_PART_STRIDE = 10**9
_WORTH_WORKERS = 1000


class SimulatedSurvey:
    """Rows run through the parts in turn."""

    def __init__(
        self,
        seed: int,
        part_sizes: Sequence[int],
        pulsar_fraction: float,
        recipe: str,
        incomplete_share: float = 0,
    ) -> None:
        self._draw = functools.partial(_draw, seed, pulsar_fraction, incomplete_share, recipe)
        self._indices = np.concatenate(
            [(part + 1) * _PART_STRIDE + np.arange(size) for part, size in enumerate(part_sizes)]
        )
        self.labels = simulation.is_pulsar(self._indices, pulsar_fraction).astype(np.int8)
        self._drawn = np.zeros(len(self.labels), bool)
        self._store = Store(recipe)

    def views(self, rows: np.ndarray) -> Batch:
        self.draw(rows)
        return self._store.views(rows)

    def draw(self, rows: np.ndarray) -> None:
        new = np.unique(rows[~self._drawn[rows]])
        if not new.size:
            return
        blocks = in_blocks(new)  # type: ignore[arg-type, var-annotated]
        batches = map_in_order(
            self._draw, (self._indices[block] for block in blocks), len(new) > _WORTH_WORKERS
        )
        with progress("simulating", len(new)) as bar:
            for batch, block in zip(batches, blocks, strict=True):
                self._store.write(np.asarray(block), flatten_views(batch))
                self._drawn[block] = True
                bar.update(len(block))


def _draw(
    seed: int, pulsar_fraction: float, incomplete_share: float, recipe: str, indices: np.ndarray
) -> Batch:
    labels = simulation.is_pulsar(indices, pulsar_fraction)
    candidates = (
        as_stored(simulation.simulate(seed, index, label), Dice(seed, index, 2), incomplete_share)
        for index, label in zip(indices.tolist(), labels.tolist(), strict=True)
    )
    return stack_views(extract_many(list(candidates), recipe), recipe)
