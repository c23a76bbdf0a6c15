import os

import numpy as np
import pytest
from fold_writers import assert_panels, pulsar, write_npz

from pulsar_jax import CandidateError, read


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fold.npz"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", ">i4", "u8", "f2", ">f4", np.longdouble])
def test_any_numeric_type(path, save, dtype):
    panel = np.random.default_rng(0).integers(0, 3, (12, 64)).astype(dtype)
    np.testing.assert_array_equal(read(write_npz(path, pulsar(), save, time_phase=panel)).time_phase, panel)


def test_column_major_arrays_and_scalars_in_lists(path):
    fold = pulsar()
    candidate = read(write_npz(path, fold, time_phase=np.asfortranarray(fold.time_phase), dm=[60]))
    assert_panels(candidate, fold, tolerance=0)
    assert candidate.dm == 60


def test_a_time_series_needs_only_a_panel_and_a_period(path):
    np.savez(path, time_phase=pulsar().time_phase, period_s=0.05)
    candidate = read(path)
    assert candidate.freq_phase is candidate.freqs_mhz is candidate.dm is candidate.duration_s is None
    assert candidate.ra_deg is candidate.dec_deg is None


def test_nan_rows_are_masked_and_nan_values_are_unknown(path):
    panel = pulsar().time_phase
    panel[3, 9] = np.nan
    candidate = read(write_npz(path, pulsar(), time_phase=panel, ra_deg=np.nan, duration_s=np.nan))
    assert not candidate.time_phase[3].any()
    assert candidate.ra_deg is candidate.dec_deg is candidate.duration_s is None


def test_nothing_is_unpickled(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "unpickled"),)

    assert read(write_npz(path, pulsar(), notes=np.array([Trap()]))).dm == 60
    with pytest.raises(CandidateError, match="dm is a pickled array"):
        read(write_npz(path, pulsar(), dm=np.array([Trap()])))
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"time_phase": None, "period_s": None}, "no time_phase or period_s"),
        ({"freqs_mhz": None}, "no freqs_mhz"),
        ({"dm": None}, "without a DM"),
        ({"freqs_mhz": np.arange(3.0)}, "3 frequencies for 8 subbands"),
        ({"time_phase": np.arange(64.0)}, r"not \(rows, bins\)"),
        ({"time_phase": np.zeros((0, 64))}, r"shape of \(0, 64\)"),
        ({"time_phase": np.eye(32)}, "32 and 64 phase bins"),
        ({"time_phase": np.eye(64) * 1j}, "not real numbers"),
        ({"period_s": "0.05"}, "not real numbers"),
        ({"period_s": [1, 2]}, "not a single number"),
        ({"period_s": 0}, "the period is 0 s"),
    ],
)
def test_unusable_arrays(path, changes, cause):
    with pytest.raises(CandidateError, match=cause):
        read(write_npz(path, pulsar(), **changes))
