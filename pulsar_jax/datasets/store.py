"""Views by row in an unnamed temporary file, so that a dataset need not fit in memory."""

import os
import tempfile
import weakref
from pathlib import Path

import numpy as np

from pulsar_jax.features import Batch, view_shapes
from pulsar_jax.runtime.files import naming_errors


class Store:
    """It reads and writes the file rather than mapping it: mapped pages would count as the job's memory."""

    def __init__(self, recipe: str) -> None:
        self._record = np.dtype([(view, np.float32, shape) for view, shape in view_shapes(recipe).items()])
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, rows: np.ndarray, flat: np.ndarray) -> None:
        """Takes views as `flatten_views` gives them."""
        with naming_errors(Path(tempfile.gettempdir())):
            for row, values in zip(rows.tolist(), flat, strict=True):
                self._file.seek(row * self._record.itemsize)
                self._file.write(values)
            self._file.flush()

    def views(self, rows: np.ndarray) -> Batch:
        size, descriptor = self._record.itemsize, self._file.fileno()
        records = np.empty(len(rows), self._record)
        for row, record in zip(rows.tolist(), records.view(np.uint8).reshape(-1, size), strict=True):
            os.preadv(descriptor, [record.data], row * size)
        return {view: np.ascontiguousarray(records[view]) for view in self._record.names or ()}
