"""Finished blocks of rows, kept beside the output so that a killed run can carry on.

A line is a block's key, a checksum and its rows. The key covers the model, a row's fields and the
state of every file in the block, so no line can be reused for anything but what it was computed from.
"""

import contextlib
import dataclasses
import hashlib
import json
import operator
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from pulsar_jax.inputs.loading import Row
from pulsar_jax.inputs.sgan_arrays import files_behind
from pulsar_jax.runtime.files import lock, make_directory, naming_errors

_FIELDS = tuple(field.name for field in dataclasses.fields(Row))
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
def journal_for(output: Path) -> Iterator[Journal]:
    """It is removed once the caller has finished, and stays if the caller fails with work in it."""
    path = output.with_name(f"{output.name}.partial")
    make_directory(path.parent)
    with naming_errors(path), open(path, "a+b") as file:
        lock(file, output)
        try:
            yield Journal(file)
            file.truncate(0)
        finally:
            if not os.fstat(file.fileno()).st_size:
                path.unlink()


def block_key(scorer: str, paths: Sequence[str]) -> bytes:
    """`scorer` stands for the model and the code. Take the key before reading the files."""
    states = [(path, [_file_state(file) for file in files_behind(path)]) for path in paths]
    return hashlib.sha256(ascii((scorer, _FIELDS, states)).encode()).hexdigest()[:32].encode()


def _file_state(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    # The change time moves even when a copy keeps the size and the modification time.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _checksum(payload: bytes) -> bytes:
    return b"%08x " % zlib.crc32(payload)
