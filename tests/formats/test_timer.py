import struct

import pytest
from fold_writers import assert_panels, pulsar, write_timer

from pulsar_jax import CandidateError, read


def patched(path, offset, layout, *values):
    data = bytearray(write_timer(path, pulsar()).read_bytes())
    struct.pack_into(layout, data, offset, *values)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("state", ["INTEN", "AABB", "IQUV"])
def test_the_early_encoding_without_weights(tmp_path, state):
    candidate = read(write_timer(tmp_path / "fold.ar", pulsar().falling(), state, early=True))
    assert_panels(candidate, pulsar(), tolerance=0.02)
    assert candidate.duration_s == 120


def test_a_backend_header_is_skipped(tmp_path):
    assert_panels(read(write_timer(tmp_path / "fold.ar", pulsar(), backend=bytes(184))), pulsar())


def test_an_unknown_backend_has_no_header_whatever_its_size_says(tmp_path):
    assert_panels(read(patched(tmp_path / "fold.ar", 828, ">I", 999)), pulsar())


@pytest.mark.parametrize("radians", [0, -1000])
def test_an_unset_position_is_unknown(tmp_path, radians):
    candidate = read(patched(tmp_path / "fold.ar", 160, ">2d", radians, radians))
    assert (candidate.ra_deg, candidate.dec_deg) == (None, None)


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (208, 2**31 - 1, "phase bins is outside the limit"),
        (208, 32, "not every profile has the header's 32 bins"),
        (232, -1, "outside the limit"),
        (232, 60_000, "truncated"),
        (248, 2**30, "outside the limit"),
        (300, 2**31 - 1, "truncated"),
        (364, 9, "unknown polarisation mode"),
    ],
)
def test_absurd_header_values(tmp_path, offset, value, cause):
    with pytest.raises(CandidateError, match=cause):
        read(patched(tmp_path / "fold.ar", offset, ">i", value))
