"""The one module that knows about devices: parameters are on all of them, and batches are split."""

import functools
import math
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from pulsar_jax.workers import usable_cores

T = TypeVar("T")

_AXIS = "batch"
_CPU_CHUNK_BYTES = 2**19  # of views, so that their activations stay in cache
_ACCELERATOR_CHUNK = 1024
_CHUNKS_IN_FLIGHT = 4


def configure() -> None:
    """Process-wide settings, so commands make them and the library does not. Call before any JAX work."""
    flags = os.environ.get("XLA_FLAGS", "")
    if "xla_gpu_deterministic_ops" not in flags:
        os.environ["XLA_FLAGS"] = f"{flags} --xla_gpu_deterministic_ops=true".strip()
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and (cache := _private_cache_directory()):
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def _private_cache_directory() -> Path | None:
    """Whoever can write to the cache can run code, so it must be this user's alone."""
    directory = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "pulsar_jax")
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = directory.stat()
    except OSError:  # compute nodes often have a read-only home
        return None
    private = status.st_uid == os.getuid() and not status.st_mode & 0o022
    return directory if private and os.access(directory, os.W_OK) else None


def count() -> int:
    return jax.device_count()


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


@functools.cache
def _sharding(*axes: str) -> NamedSharding:
    return NamedSharding(Mesh(np.array(jax.devices()), (_AXIS,)), PartitionSpec(*axes))


def replicate(tree: T) -> T:
    return jax.device_put(tree, _sharding())


def split(batch: T) -> T:
    return jax.device_put(batch, _sharding(_AXIS))


def keep_split(batch: T) -> T:
    """Within a jitted step, splits a batch that was made there."""
    return jax.lax.with_sharding_constraint(batch, _sharding(_AXIS))


def jit_replicated(function: Callable[..., T], **options: Any) -> Callable[..., T]:
    """Jits a function whose results go to every device, as new parameters must."""
    return jax.jit(function, out_shardings=_sharding(), **options)


def map_in_chunks(function: Callable[[Any], jax.Array], batch: Mapping[str, np.ndarray]) -> np.ndarray:
    """Applies a jitted function, which gives one number a candidate, in chunks of one shape.

    It therefore compiles once, and memory is bounded whatever the size of the batch.
    """
    total = len(next(iter(batch.values())))
    if not total:
        return np.zeros(0, np.float32)
    fitting = max(1, _CPU_CHUNK_BYTES // sum(values[0].nbytes for values in batch.values()))
    size = count() * (2 ** int(math.log2(fitting)) if on_cpu() else _ACCELERATOR_CHUNK)

    def launch(start: int) -> jax.Array:
        return function(
            split({name: _padded(values[start : start + size], size) for name, values in batch.items()})
        )

    results, later = [launch(0)], range(size, total, size)
    if later and on_cpu() and count() == 1:
        # XLA shares such small products between cores poorly, so each core takes chunks of its own.
        results += _cpu_threads().map(lambda start: launch(start).block_until_ready(), later)
    else:
        for start in later:
            results[max(0, len(results) - _CHUNKS_IN_FLIGHT)].block_until_ready()
            results.append(launch(start))
    return np.concatenate(results)[:total]


@functools.cache
def _cpu_threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(usable_cores())


def _padded(values: np.ndarray, size: int) -> np.ndarray:
    if len(values) == size:
        return values
    return np.concatenate([values, np.zeros((size - len(values), *values.shape[1:]), values.dtype)])
