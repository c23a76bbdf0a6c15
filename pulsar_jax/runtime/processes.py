"""The processes of a training job that spans hosts. With one process, all of this does nothing."""

import atexit
import contextlib
import hashlib
import os
import re
from collections.abc import Iterator

import jax
import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.runtime import slurm


@contextlib.contextmanager
def joined(coordinator: str | None, processes: int | None, process_id: int | None) -> Iterator[None]:
    """Waits for the others. What is not given comes from Slurm. Call before any JAX work."""
    given = None not in (coordinator, processes, process_id)
    if not (given or all(name in os.environ for name in slurm.VARIABLES)):
        raise InputError("outside srun, --distributed needs --coordinator, --processes and --process_id")
    try:
        jax.distributed.initialize(
            coordinator, processes, process_id, cluster_detection_method="deactivate" if given else "slurm"
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot join the other processes: {error}") from None
    if not given and "JAX_LOCAL_DEVICE_IDS" not in os.environ:
        # JAX takes the GPU of the task's number, which is wrong unless each task sees all and gets one.
        jax.config.update("jax_cuda_visible_devices", slurm.own_gpus(os.environ))
    try:
        yield
    except Exception as error:
        atexit.register(os._exit, 1)  # or JAX would wait minutes for the others to finish too
        if re.search("Gloo|NCCL", str(error)):
            raise ConnectionError("another process has stopped; start them all again to resume") from None
        raise


def count() -> int:
    return jax.process_count()


def is_first() -> bool:
    """The first process alone writes."""
    return jax.process_index() == 0


def any_says(flag: bool) -> bool:
    return bool(_gather(np.array(flag)).any())


def from_first(values: np.ndarray) -> np.ndarray:
    """The first process's copy, bit for bit. Every process must give the same shape."""
    return _gather(np.ascontiguousarray(values).view(np.uint8))[0].view(values.dtype)


def all_agree(value: object) -> bool:
    digest = np.frombuffer(hashlib.sha256(repr(value).encode()).digest(), np.uint8)
    return not any_says(not np.array_equal(from_first(digest), digest))


def _gather(values: np.ndarray) -> np.ndarray:
    if count() == 1:
        return values[None]
    from jax.experimental import multihost_utils

    return multihost_utils.process_allgather(values)
