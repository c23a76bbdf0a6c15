"""A pulsar folded at a multiple of its period, refolded so that its peaks lie on one another."""

import dataclasses
import functools

import numpy as np

from pulsar_jax.features.harmonics import orders


@dataclasses.dataclass(frozen=True)
class Repeats:
    """Each array's first axis is the candidate.

    Attributes:
        count: how many times the pulse comes in a turn.
        significance: (2,), that of the harmonics of one pulse, and of the best train of several.
        index: (harmonics,), the harmonic of the fold that each harmonic of one pulse is.
        sampled: (harmonics,), whether the fold has it.
    """

    count: np.ndarray
    significance: np.ndarray
    index: np.ndarray
    sampled: np.ndarray

    def refold(self, values: np.ndarray) -> np.ndarray:
        """Takes (candidates, harmonics)."""
        return values[np.arange(len(values))[:, None], self.index] * self.sampled

    def refold_rows(self, rows: np.ndarray) -> None:
        """Changes (candidates, rows, harmonics) in place."""
        for at in np.flatnonzero(self.count > 1):
            kept = rows[at, :, self.count[at] - 1 :: self.count[at]].copy()
            rows[at] = 0
            rows[at, :, : kept.shape[1]] = kept


def find_repeats(excess: np.ndarray) -> Repeats:
    """`excess` is (candidates, harmonics): the power above the noise, in units of it."""
    candidates, harmonics = excess.shape
    by_count = (excess @ _combs(harmonics)).reshape(candidates, -1, harmonics).max(axis=1)
    significance = np.stack([by_count[:, 0], by_count[:, 1:].max(axis=1, initial=0)], axis=1)
    by_count[:, 0] = 1.15 * np.maximum(by_count[:, 0], 0) + 2  # a train must be clearly better
    count = by_count.argmax(axis=1) + 1
    index = count[:, None] * np.arange(1, harmonics + 1) - 1
    return Repeats(count, significance, np.minimum(index, harmonics - 1), index < harmonics)


@functools.cache
def _combs(harmonics: int) -> np.ndarray:
    """(harmonics, teeth x spacings): sums, with unit noise, of the first few multiples of each spacing."""
    order, spacing = orders(harmonics)[:, None, None], orders(harmonics)
    teeth = 2 ** np.arange(7)[:, None]
    members = (order % spacing == 0) & (order <= spacing * teeth)
    return (members / np.sqrt(members.sum(axis=0))).reshape(harmonics, -1).astype(np.float32)
