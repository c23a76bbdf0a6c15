"""What the loop asks of a way to train one network."""

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import jax
import numpy as np

from pulsar_jax.training.batches import BatchSampler

Examples = Mapping[str, Any]
Losses = dict[str, jax.Array]


class NetworkState(Protocol):
    """A frozen record of arrays: the network's own parameters, and whatever else a method keeps."""

    @property
    def params(self) -> Any: ...

    def replace(self, **changes: Any) -> Any: ...


class Method(Protocol):
    """Hashable, and equal to another when their steps are, so that the two compile once."""

    losses: ClassVar[tuple[str, ...]]

    def __hash__(self) -> int: ...

    def init(self, key: jax.Array) -> NetworkState: ...

    def draw(self, sampler: BatchSampler, step: int) -> dict[str, np.ndarray]:
        """The rows that this step takes, by their role in it."""

    def columns(self, examples: Examples) -> Examples:
        """What a step needs of each example."""

    def step(self, state: Any, batch: Mapping[str, Examples], key: jax.Array) -> tuple[NetworkState, Losses]:
        """Pure. Gives the next state and named losses."""

    def samples(self, state: Any, rng: np.random.Generator, count: int) -> np.ndarray | None:
        """Generated views, if the method has a generator."""
