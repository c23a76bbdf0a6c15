"""Finished blocks of rows, kept beside the output so that a killed run can carry on.

A line is a block's key, a checksum and its rows. The key covers a row's fields and the name and
stamp of every input in the block, so no line can be reused for anything but what it was computed from.
"""

import contextlib
import dataclasses
import hashlib
import json
import operator
import os
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.inputs.loading import Row
from pulsar_jax.runtime.files import lock, make_directory, naming_errors

_FIELDS = tuple(field.name for field in dataclasses.fields(Row))
_START = re.compile(rb"[0-9a-f]{32} |[0-9a-f]{0,32}\0*")  # a key, or what a crash left of one
_values_of = operator.attrgetter(*_FIELDS)


class Journal:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets: dict[bytes, int] = {}
        self._end = file.seek(0)
        for line in file:
            key, _, rest = line.partition(b" ")
            if rest[:9] != _checksum(rest[9:]):  # torn by the kill
                break
            self._offsets[key] = self._end
            self._end += len(line)
        file.truncate(self._end)

    def __contains__(self, key: bytes) -> bool:
        return key in self._offsets

    def rows(self, keys: Iterable[bytes]) -> Iterator[Row]:
        for key in keys:
            self._file.seek(self._offsets[key])
            _, _, payload = self._file.readline().split(b" ", 2)
            yield from (Row(*values) for values in json.loads(payload))

    def __setitem__(self, key: bytes, rows: Sequence[Row]) -> None:
        payload = json.dumps(list(map(_values_of, rows))).encode() + b"\n"
        self._offsets[key] = self._file.seek(self._end)
        self._end += self._file.write(key + b" " + _checksum(payload) + payload)
        self._file.flush()


@contextlib.contextmanager
def journal_for(output: Path | None) -> Iterator[Journal]:
    """It is removed once the caller has finished, and stays if the caller fails with work in it.

    Without an output to lie beside, it never stays.
    """
    if output is None:
        with tempfile.TemporaryFile() as temporary:
            yield Journal(temporary)
        return
    with holding(output) as file:
        yield Journal(file)
        file.truncate(0)


@contextlib.contextmanager
def holding(output: Path) -> Iterator[BinaryIO]:
    """Keeps other writers from an output, by a lock on its journal's file. That is removed if it is empty."""
    path = output.with_name(f"{output.name}.partial")
    make_directory(path.parent)
    with naming_errors(path), open(path, "a+b") as file:
        lock(file, output)
        file.seek(0)
        if not _START.fullmatch(file.read(33)):
            raise InputError(f"{path} is in the way, and is not a part of some scores: move it")
        try:
            yield file
        finally:
            if not os.fstat(file.fileno()).st_size:
                path.unlink()


def block_key(paths: Sequence[str], stamps: np.ndarray) -> bytes:
    described = ascii((_FIELDS, list(paths), stamps.tolist()))
    return hashlib.sha256(described.encode()).hexdigest()[:32].encode()


def _checksum(payload: bytes) -> bytes:
    return b"%08x " % zlib.crc32(payload)
