"""What the loop asks of a way to train one network."""

from typing import Any, ClassVar, Protocol

import jax
import numpy as np

from pulsar_jax.training.batches import BatchSampler

State = dict[str, Any]
"""Arrays in nested containers. `state["params"]` holds the network's own."""


class Method(Protocol):
    """Hashable, and equal to another when their steps are, so that the two compile once."""

    losses: ClassVar[tuple[str, ...]]

    def __hash__(self) -> int: ...

    def init(self, key: jax.Array) -> State: ...

    def batch(self, sampler: BatchSampler, step: int) -> Any:
        """The host arrays that this step takes."""

    def step(self, state: State, batch: Any, key: jax.Array) -> tuple[State, dict[str, jax.Array]]:
        """Pure. Gives the next state and named losses."""

    def samples(self, state: State, rng: np.random.Generator, count: int) -> np.ndarray | None:
        """Generated views, if the method has a generator."""
