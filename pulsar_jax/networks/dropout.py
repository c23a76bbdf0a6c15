"""Dropout that costs almost nothing to compile or run."""

import jax
import jax.numpy as jnp
import numpy as np


def dropout(x: jax.Array, rate: float, seed: jax.Array | None, layer: int) -> jax.Array:
    """Off when `seed`, a random uint32, is None.

    `nn.Dropout` runs twenty rounds of Threefry for each value. A mask needs only a good hash of the
    value's position, which fuses with its neighbours and is the same on any number of devices.
    """
    if seed is None or not rate:
        return x
    position = jnp.arange(x.size, dtype=jnp.uint32).reshape(x.shape)
    bits = _mix(position * np.uint32(0x9E3779B9) + _mix(jnp.asarray(seed) + np.uint32(layer)))
    return x * jnp.where(bits >= np.uint32(rate * 2**32), 1 / (1 - rate), 0).astype(x.dtype)


def _mix(bits: jax.Array) -> jax.Array:
    """MurmurHash3's finaliser."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
