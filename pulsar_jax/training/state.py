"""Where a run stands. It is all that a checkpoint holds, and is the same after a resume as without one."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from flax import struct

from pulsar_jax.training.methods.protocol import NetworkState

History = tuple[dict[str, Any], ...]
"""The lines of metrics.jsonl: one for each finished epoch."""


class Best(struct.PyTreeNode):
    """A network at its best epoch so far, which is 0 before the first has ended."""

    params: Any
    logits: np.ndarray  # on the validation data
    epoch: np.ndarray


@dataclasses.dataclass(frozen=True)
class RunState:
    """Each mapping is by network. `loss_sums` are over the steps of the present epoch."""

    training: Mapping[str, NetworkState]
    best: Mapping[str, Best]
    loss_sums: Mapping[str, dict[str, np.ndarray]]
    step: int = 0
    history: History = ()

    @property
    def arrays(self) -> dict[str, Any]:
        """The names here, and those of the records beneath, are the checkpoint's format."""
        return {"training": self.training, "best": self.best, "loss_sums": self.loss_sums}
