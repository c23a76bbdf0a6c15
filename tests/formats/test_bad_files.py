import gzip
import io
import os
import tracemalloc
import zipfile

import numpy as np
import pytest
from fold_writers import WRITERS, phcx_text, pulsar, write_psrfits

from pulsar_jax import CandidateError, read


def assert_refused(path, cause, megabytes=4):
    tracemalloc.start()
    try:
        with pytest.raises(CandidateError, match=cause) as refusal:
            read(path)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
    finally:
        tracemalloc.stop()
    assert str(refusal.value) == f"{path}: {refusal.value.cause}"


def written(path, data):
    path.write_bytes(data)
    return path


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def npy_header(shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue()


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0.05, 0.3, 0.6, 0.85])
def test_cut_short(tmp_path, name, share):
    data = WRITERS[name](tmp_path / name, pulsar()).read_bytes()
    assert_refused(written(tmp_path / name, data[: int(share * len(data))]), "is truncated")


@pytest.mark.parametrize("name", WRITERS)
def test_no_bytes(tmp_path, name):
    assert_refused(written(tmp_path / name, b""), "is empty")


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("value", [0, 0.1])
def test_flat_data(tmp_path, name, value):
    fold = pulsar(33, 33, 51).with_values(..., value)
    assert_refused(WRITERS[name](tmp_path / name, fold), "all zero or constant")


@pytest.mark.parametrize("name", ["fold.pfd", "fold.ar", "fold.ar2", "fold.npz"])
def test_mostly_nan(tmp_path, name):
    assert_refused(WRITERS[name](tmp_path / name, pulsar().with_values(np.s_[2:], np.nan)), "hold NaN")


def test_things_that_are_not_files(tmp_path):
    os.mkfifo(tmp_path / "pipe.pfd")
    assert_refused(tmp_path / "pipe.pfd", "not a regular file")
    assert_refused(tmp_path, "not a regular file")
    assert_refused(tmp_path / "absent.pfd", "No such file")


@pytest.mark.parametrize("start", [b"", b"<phcf>"])
def test_gzip_bomb(tmp_path, start):
    bomb = gzip.compress(start + b" " * 2**26, compresslevel=1)
    assert_refused(written(tmp_path / "fold.phcx.gz", bomb), "over the limit", megabytes=12)


def test_xml_entity_bomb(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    text = f'<?xml version="1.0"?><!DOCTYPE phcf [<!ENTITY e0 "ha">{entities}]><phcf>&e9;</phcf>'
    assert_refused(written(tmp_path / "fold.phcx", text.encode()), "DOCTYPE")


def test_xml_nesting_bomb(tmp_path):
    assert_refused(written(tmp_path / "fold.phcx", b"<phcf>" + b"<a>" * 500_000), "tags and attributes")


def test_gzip_with_a_wrong_checksum(tmp_path):
    data = gzip.compress(phcx_text(pulsar()).encode())
    assert_refused(written(tmp_path / "fold.phcx.gz", data[:-8] + bytes(8)), "gzip stream is damaged")


def test_zip_bomb(tmp_path):
    members = {"time_phase.npy": npy_header((2048, 2048)) + bytes(2**25)}
    assert_refused(zipped(tmp_path / "fold.npz", members), "expands from")


def test_zip_member_that_is_larger_than_it_says(tmp_path):
    members = {"time_phase.npy": npy_header((2048, 2048)) + bytes(2**25)}
    data = zipped(tmp_path / "fold.npz", members).read_bytes()
    lie = data.replace((2**25 + 128).to_bytes(4, "little"), (4096).to_bytes(4, "little"))
    assert_refused(written(tmp_path / "fold.npz", lie), "damaged")


def test_zip_with_very_many_members(tmp_path):
    members = {f"{n}.npy": b"" for n in range(6000)}
    assert_refused(zipped(tmp_path / "fold.npz", members, zipfile.ZIP_STORED), "over the limit")


def test_zip_with_an_unbounded_method(tmp_path):
    members = {"time_phase.npy": npy_header((4, 4)) + bytes(128)}
    assert_refused(zipped(tmp_path / "fold.npz", members, zipfile.ZIP_BZIP2), "compressed by a method")


def test_array_header_with_an_absurd_shape(tmp_path):
    members = {"time_phase.npy": npy_header((10**6, 10**6)) + bytes(64)}
    assert_refused(zipped(tmp_path / "fold.npz", members), "64 bytes of data for a shape")


def test_fits_table_with_absurd_rows(tmp_path):
    data = write_psrfits(tmp_path / "fold.ar", pulsar()).read_bytes()
    absurd = data.replace(b"NAXIS2  =" + b"12".rjust(21), b"NAXIS2  =" + b"2000000000".rjust(21))
    assert_refused(written(tmp_path / "fold.ar", absurd), "is truncated")


def test_fits_header_without_an_end(tmp_path):
    assert_refused(written(tmp_path / "fold.ar", b"SIMPLE  =".ljust(2**20)), "does not end")
