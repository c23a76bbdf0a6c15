"""Runs an ensemble over any number of candidates, in bounded memory."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from pulsar_jax.features import Batch
from pulsar_jax.inputs.loading import BLOCK_SIZE
from pulsar_jax.model.ensemble import Ensemble
from pulsar_jax.runtime import devices
from pulsar_jax.runtime.workers import usable_cores

_CPU_CALL = 128  # candidates at most. Chunks that share a call reuse its memory while that is in cache.
_TRANSFER_CHUNK = 1024
_ACCELERATOR_CHUNK_BYTES = 2**27  # of views
_cores = functools.cache(usable_cores)


def logits_of_arrays(ensemble: Ensemble, variables: Any, batch: Batch) -> np.ndarray:
    """Calls have one shape on a CPU and two on an accelerator, so a new batch size compiles nothing."""
    total = len(next(iter(batch.values())))
    if not total:
        return np.zeros(0, np.float32)
    size = _chunk_size(ensemble, total)
    most = max(1, _CPU_CALL // size)
    per_call = size * min(most, math.ceil(total / size / _cores()))

    def launch(start: int) -> jax.Array:
        taken = {name: values[start : start + per_call] for name, values in batch.items()}
        chunks = {name: _chunked(values, most, size) for name, values in taken.items()}
        count = math.ceil(min(per_call, total - start) / size)
        return _loop(ensemble, variables, devices.split_batches(chunks, local=True), count)

    results = devices.launch_all(launch, range(0, total, per_call))
    return np.concatenate([np.ravel(each)[:per_call] for each in jax.device_get(results)])[:total]


def _chunk_size(ensemble: Ensemble, total: int) -> int:
    count = jax.local_device_count()
    if devices.on_cpu():
        return count * ensemble.cpu_chunk
    # Files come a block at a time, which a whole chunk for each device would mostly pad.
    return count * (math.ceil(BLOCK_SIZE / count) if total <= BLOCK_SIZE else _TRANSFER_CHUNK)


def logits_on_device(ensemble: Ensemble, variables: Any, batch: Mapping[str, jax.Array]) -> jax.Array:
    """For views that are already on a device, or on several."""
    return _in_chunks(ensemble, variables, devices.spread_locally(batch))


@functools.partial(jax.jit, static_argnums=0)
def _in_chunks(ensemble: Ensemble, variables: Any, batch: Mapping[str, jax.Array]) -> jax.Array:
    total = len(next(iter(batch.values())))
    sharing = jax.local_device_count()
    accelerator_chunks = sum(values.nbytes for values in batch.values()) / _ACCELERATOR_CHUNK_BYTES
    count = max(
        1, math.ceil((total / ensemble.cpu_chunk if devices.on_cpu() else accelerator_chunks) / sharing)
    )
    size = sharing * math.ceil(total / count / sharing)
    chunks = {name: _chunked(values, count, size) for name, values in batch.items()}
    chunks = devices.keep_batches_split_locally(chunks)
    return _loop(ensemble, variables, chunks, count).ravel()[:total]


@functools.partial(jax.jit, static_argnums=0)
def _loop(ensemble: Ensemble, variables: Any, chunks: Mapping[str, jax.Array], count: Any) -> jax.Array:
    """The logits of the first `count` chunks."""

    def one(index: Any, logits: jax.Array) -> jax.Array:
        return logits.at[index].set(ensemble.logits(variables, jax.tree.map(lambda x: x[index], chunks)))

    logits = jnp.zeros(next(iter(chunks.values())).shape[:2])
    return one(0, logits) if len(logits) == 1 else jax.lax.fori_loop(0, count, one, logits)


def _chunked(values: Any, count: int, size: int) -> Any:
    spare = count * size - len(values)
    if spare:
        arrays = np if isinstance(values, np.ndarray) else jnp
        values = arrays.concatenate([values, arrays.zeros((spare, *values.shape[1:]), values.dtype)])
    return values.reshape(count, size, *values.shape[1:])
