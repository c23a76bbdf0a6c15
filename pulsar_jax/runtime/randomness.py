"""Every random number is a function of (seed, purpose, step), so resuming needs only the step."""

import zlib
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import jax


def numpy_rng(seed: int, purpose: str, step: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), step])


def jax_key(seed: int, purpose: str) -> "jax.Array":
    """A jitted step folds its number into this key."""
    import jax

    return jax.random.fold_in(jax.random.key(seed), zlib.crc32(purpose.encode()))
