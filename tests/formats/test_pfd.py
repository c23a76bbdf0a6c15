import dataclasses
import struct

import numpy as np
import pytest
from fold_writers import DEC_DEG, RA_DEG, START_MJD, assert_panels, pulsar, write_pfd

from pulsar_jax import CandidateError, extract_features, read
from pulsar_jax.formats import side_files


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fold.pfd"


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("options", "position"),
    [
        ({}, (RA_DEG, DEC_DEG)),
        ({"position": None}, (None, None)),
        ({"position": ("Unknown", "Unknown")}, (None, None)),
        ({"position": ("00:00:00.0000", "00:00:00.0000")}, (None, None)),
    ],
)
def test_layouts(path, order, options, position):
    candidate = read(write_pfd(path, pulsar(), order, **options))
    assert_panels(candidate, pulsar(), tolerance=1e-9)
    assert (candidate.ra_deg, candidate.dec_deg) == pytest.approx(position)


@pytest.mark.parametrize(
    "options",
    [
        {"drift_bins": 2},
        {"drift_bins": -3, "barycentric": True},
        {"searched": False},
        {"searched": False, "barycentric": True},
    ],
)
def test_subints_are_aligned_at_the_best_period(path, options):
    candidate = read(write_pfd(path, pulsar(), **options))
    assert_panels(candidate, pulsar(), tolerance=1e-9)
    assert candidate.period_s == pytest.approx(0.05, rel=1e-12)


def test_dedispersion_allows_for_the_observatory_s_motion(path):
    fold = dataclasses.replace(pulsar(), period_s=0.002, dm=900)
    assert_panels(read(write_pfd(path, fold, doppler=1e-4)), fold, tolerance=1e-9)


def test_a_polyco_fold_takes_that_motion_from_the_nearest_polyco(path):
    fold = dataclasses.replace(pulsar(), period_s=0.002, dm=900)
    write_pfd(path, fold, names=("beam.fil", "PSR_0534-0030"), doppler=-1e-4)
    path.with_name("fold.pfd.polycos").write_text(
        f"0534-0030  24-FEB-23       0.00   {START_MJD - 1}.00000000000   900.000000  0.500 -6.713\n"
        f"0534-0030  25-FEB-23       0.00   {START_MJD}.00000000000   900.000000 -1.000 -6.713\n"
    )
    np.testing.assert_allclose(read(path).freq_phase, fold.freq_phase)
    assert side_files(str(path)) == [f"{path}.polycos"]


def test_negative_means_change_nothing(path):
    fold = pulsar()
    expected = extract_features(read(write_pfd(path, fold)), "sgan")
    views = extract_features(
        read(write_pfd(path, dataclasses.replace(fold, aligned=fold.aligned - 5e3))), "sgan"
    )
    for name, view in views.items():
        np.testing.assert_allclose(view, expected[name], atol=1e-5)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_dead_and_nan_profiles_are_masked(path, value):
    def spoiled(value):
        return pulsar().with_values(np.s_[:, 0], value).with_values(np.s_[5, 3], value)

    assert_panels(read(write_pfd(path, spoiled(value))), spoiled(0), tolerance=1e-9)


@pytest.mark.parametrize(
    ("name", "text", "dm"),
    [
        ("fold.pfd.bestprof", "# Profile Bins     =  64\n# Best DM          =  42.500\n", 42.5),
        ("fold.inf", " Dispersion measure (cm-3 pc)           =  17.25\n", 17.25),
        ("beam_DM9.00.inf", " Dispersion measure (cm-3 pc)           =  9\n", 9),
        ("fold.pfd.bestprof", "# Profile Bins     =  64\n", None),
        ("another.inf", " Dispersion measure (cm-3 pc)           =  9\n", None),
    ],
)
def test_a_time_series_takes_its_dm_from_the_files_beside_it(path, name, text, dm):
    write_pfd(path, dataclasses.replace(pulsar(subbands=1), dm=0), names=("dat/beam_DM9.00.dat", "Cand_1"))
    path.with_name(name).write_text(text)
    candidate = read(path)
    assert (candidate.dm, candidate.freq_phase) == (dm, None)
    assert (str(path.with_name(name)) in side_files(str(path))) == (name != "another.inf")


def test_a_search_fold_and_an_unreadable_file_have_no_side_files(path):
    assert side_files(str(path)) == []
    assert side_files(str(write_pfd(path, pulsar()))) == []
    path.write_bytes(path.read_bytes()[:50])
    assert side_files(str(path)) == []


def test_an_event_fold_has_counts_and_no_band(path):
    counts = np.random.default_rng(0).poisson(0.05, (12, 1, 64)).astype(float)
    fold = dataclasses.replace(pulsar(subbands=1), aligned=counts, freqs_mhz=np.ones(1), dm=0)
    candidate = read(write_pfd(path, fold, names=("source.events", "PSR_0534-0030"), barycentric=True))
    np.testing.assert_array_equal(candidate.time_phase, counts[:, 0])
    assert (candidate.dm, candidate.freqs_mhz) == (None, None)
    assert extract_features(candidate, "sgan")["time_phase"].shape == (48, 48)


def test_losing_the_last_32_bytes_is_not_taken_for_the_old_layout(path):
    path.write_bytes(write_pfd(path, pulsar()).read_bytes()[:-32])
    with pytest.raises(CandidateError, match="truncated"):
        read(path)


@pytest.mark.parametrize(
    ("index", "value", "cause"),
    [
        (1, 2**23, "absurd search grids"),
        (3, 10**6, "outside the limit"),
        (4, 60_000, "truncated"),
        (4, 11, "damaged"),
        (5, 0, "phase bins is outside the limit"),
        (12, 2**30, "absurd name length"),
    ],
)
def test_absurd_header_counts(path, index, value, cause):
    data = bytearray(write_pfd(path, pulsar()).read_bytes())
    struct.pack_into("<i", data, 4 * index, value)
    path.write_bytes(data)
    with pytest.raises(CandidateError, match=cause):
        read(path)
