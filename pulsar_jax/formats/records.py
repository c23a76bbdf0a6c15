"""Fixed-size binary records, as the archive formats store their subints."""

import os
from typing import BinaryIO

import numpy as np

from pulsar_jax.errors import CandidateError

_MAP_FROM_BYTES = 2**26


def require_size(file: BinaryIO, expected: int) -> None:
    if (size := os.fstat(file.fileno()).st_size) < expected:
        raise CandidateError(
            f"the file is truncated: it has {size} bytes and its header describes {expected}"
        )


def load_records(file: BinaryIO, start: int, count: int, width: int) -> np.ndarray:
    """The bytes (count, width) from `start`. A large file is mapped, so that it need not fit in memory."""
    require_size(file, start + count * width)
    if count * width >= _MAP_FROM_BYTES:
        return np.asarray(np.memmap(file, np.uint8, "r", start, (count, width)))
    records = np.empty((count, width), np.uint8)
    file.seek(start)
    if file.readinto(records) != records.nbytes:  # type: ignore[attr-defined]
        raise CandidateError("the file is truncated")
    return records
