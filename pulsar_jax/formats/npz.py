"""Reads panels that any pipeline has saved with `numpy.savez`. Nothing is ever unpickled."""

import functools
import io
import math
import struct
import zlib
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from pulsar_jax.candidate import MAX_PANEL_VALUES, Candidate
from pulsar_jax.errors import CandidateError
from pulsar_jax.formats.position import known_position

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

EXTENSIONS = (".npz",)
_ARRAYS = ("time_phase", "freq_phase", "freqs_mhz")
_SCALARS = ("period_s", "dm", "duration_s", "ra_deg", "dec_deg")
_MAX_DIRECTORY_BYTES = 2**18
_MAX_NPY_HEADER_BYTES = 1024
_MAX_ARRAY_BYTES = 8 * MAX_PANEL_VALUES + _MAX_NPY_HEADER_BYTES
# Noise hardly compresses, so a large array that shrinks this much is not a fold.
_BOMB_BYTES, _BOMB_RATIO = 2**23, 100
_STORED, _DEFLATED = 0, 8


def recognises(head: bytes) -> bool:
    """A zip archive that starts with an array, unlike a spreadsheet."""
    name_bytes = int.from_bytes(head[26:28], "little")
    return head.startswith(b"PK\x03\x04") and head[30 : 30 + name_bytes].endswith(b".npy")


def read(file: BinaryIO) -> Candidate:
    arrays = _load(file)
    if missing := [name for name in ("time_phase", "period_s") if name not in arrays]:
        raise CandidateError(f"the .npz has no {' or '.join(missing)}")
    if "freq_phase" in arrays and "freqs_mhz" not in arrays:
        raise CandidateError("the .npz has freq_phase but no freqs_mhz")
    period_s, dm, duration_s, ra_deg, dec_deg = (_scalar(arrays, name) for name in _SCALARS)
    freq_phase = arrays.get("freq_phase")
    return Candidate(
        arrays["time_phase"],
        freq_phase,
        None if freq_phase is None else arrays["freqs_mhz"],
        period_s,
        None if math.isnan(dm) else dm,
        duration_s,
        *known_position(ra_deg, dec_deg),
    )


def _scalar(arrays: dict[str, np.ndarray], name: str) -> float:
    """NaN when absent."""
    if name not in arrays:
        return math.nan
    if arrays[name].size != 1:
        raise CandidateError(f"{name} has shape {arrays[name].shape}, not a single number")
    return float(arrays[name].item())


def _load(file: BinaryIO) -> dict[str, np.ndarray]:
    """The arrays that have a meaning here. Any others are left unread."""
    import zipfile

    _check_directory(file)
    try:
        with zipfile.ZipFile(file) as archive:
            members = {info.filename.removesuffix(".npy"): info for info in archive.infolist()}
            return {
                name: _parse_npy(_unzip(archive, members[name]), name)
                for name in _ARRAYS + _SCALARS
                if name in members
            }
    except CandidateError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise CandidateError(f"the zip archive is truncated or damaged: {error}") from None


def _check_directory(file: BinaryIO) -> None:
    """zipfile lists every member before anything else, which takes seconds if there are millions."""
    file.seek(max(0, file.seek(0, io.SEEK_END) - 2**16 - 128))
    before, signature, record = file.read().rpartition(b"PK\x05\x06")
    if not signature or len(record) < 18:
        raise CandidateError("the zip archive is truncated, or this is not one")
    zip64 = before[-20:].startswith(b"PK\x06\x07")
    if zip64 or struct.unpack_from("<I", record, 8)[0] > _MAX_DIRECTORY_BYTES:
        raise CandidateError(
            f"the zip archive is over the limit of 4 GB or a {_MAX_DIRECTORY_BYTES}-byte index"
        )


def _unzip(archive: "ZipFile", info: "ZipInfo") -> bytes:
    if info.compress_type not in (_STORED, _DEFLATED):  # zipfile cannot bound what the others expand to
        raise CandidateError(f"{info.filename} is compressed by a method that NumPy does not use")
    if info.file_size > min(_MAX_ARRAY_BYTES, max(_BOMB_BYTES, _BOMB_RATIO * info.compress_size)):
        raise CandidateError(
            f"{info.filename} expands from {info.compress_size} to {info.file_size} bytes, over the limit"
        )
    with archive.open(info) as member:
        return member.read(info.file_size)


def _parse_npy(data: bytes, name: str) -> np.ndarray:
    length_bytes = 2 if data[6:7] == b"\x01" else 4
    start = 8 + length_bytes + int.from_bytes(data[8 : 8 + length_bytes], "little")
    if start > _MAX_NPY_HEADER_BYTES or not (layout := _npy_layout(data[:start])):
        raise CandidateError(f"{name} has no valid array header")
    shape, fortran_order, dtype = layout
    if dtype.hasobject:
        raise CandidateError(f"{name} is a pickled array, which is never loaded: save it as numbers")
    if dtype.kind not in "buif":
        raise CandidateError(f"{name} holds {dtype}, not real numbers")
    if min(shape, default=1) < 1 or math.prod(shape) * dtype.itemsize != len(data) - start:
        raise CandidateError(f"{name} has {len(data) - start} bytes of data for a shape of {shape}")
    return np.frombuffer(data, dtype, offset=start).reshape(shape, order="F" if fortran_order else "C")


@functools.lru_cache(maxsize=256)
def _npy_layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype] | None:
    """Cached, since NumPy's parser is slower than the rest of the read and headers repeat."""
    stream = io.BytesIO(header)
    try:
        if np.lib.format.read_magic(stream) == (1, 0):
            return np.lib.format.read_array_header_1_0(stream)
        return np.lib.format.read_array_header_2_0(stream)
    except Exception:  # the header is a Python literal, and a damaged one can fail in any of Python's ways
        return None
