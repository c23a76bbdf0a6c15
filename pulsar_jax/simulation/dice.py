"""The few random draws that the simulator is written in."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Dice:
    """A random stream fixed by a sequence of integers."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.rng.random()

    def log_uniform(self, low: float, high: float) -> float:
        return low * math.pow(high / low, self.rng.random())

    def normal(self) -> float:
        return self.rng.standard_normal()

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.random() * len(options))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        remaining = self.rng.random() * sum(weights.values())
        for option, weight in weights.items():
            remaining -= weight
            if remaining < 0:
                return option
        return option

    def normals(self, *shape: int) -> np.ndarray:
        return self.rng.standard_normal(shape, dtype=np.float32)

    def complex_normals(self, *shape: int) -> np.ndarray:
        """Real and imaginary parts each have unit variance."""
        return self.normals(*shape, 2).view(np.complex64)[..., 0]

    def stretch(self, size: int, share: float) -> np.ndarray:
        """How much of each of `size` cells a stretch of that share covers. It often lies at one end."""
        start = min(max(self.uniform(-0.25, 1.25), 0), 1) * (1 - share) * size
        return np.diff(np.clip(np.arange(size + 1) - start, 0, share * size))

    def smooth(self, size: int, scale: float) -> np.ndarray:
        """Unit normals correlated over about `scale` neighbours."""
        if scale < 0.5:
            return self.normals(size)
        reach = int(min(2 * scale, 2 * size)) + 1
        kernel = np.exp(-((np.arange(-reach, reach + 1) / scale) ** 2))
        return np.convolve(self.normals(size + 2 * reach), kernel / math.sqrt(kernel @ kernel), "valid")
