"""What the loop asks of a way to train one network."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import jax
import numpy as np

from pulsar_jax.training.batches import BatchSampler

State = dict[str, Any]
"""Arrays in nested containers. `state["params"]` holds the network's own."""
Examples = Mapping[str, Any]


class Method(Protocol):
    """Hashable, and equal to another when their steps are, so that the two compile once."""

    losses: ClassVar[tuple[str, ...]]

    def __hash__(self) -> int: ...

    def init(self, key: jax.Array) -> State: ...

    def draw(self, sampler: BatchSampler, step: int) -> dict[str, np.ndarray]:
        """The rows that this step takes, by their role in it."""

    def columns(self, examples: Examples) -> Examples:
        """What a step needs of each example."""

    def step(
        self, state: State, batch: Mapping[str, Examples], key: jax.Array
    ) -> tuple[State, dict[str, jax.Array]]:
        """Pure. Gives the next state and named losses."""

    def samples(self, state: State, rng: np.random.Generator, count: int) -> np.ndarray | None:
        """Generated views, if the method has a generator."""
