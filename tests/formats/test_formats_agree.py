import subprocess
import sys
import zipfile

import numpy as np
import pytest
from fold_writers import DEC_DEG, RA_DEG, WRITERS, pulsar, write_npz

from pulsar_jax import Candidate, CandidateError, extract_features, read
from pulsar_jax.formats import looks_like_candidate

# In standard deviations of a row: .phcx keeps 8 bits, and the archives 16.
ROUNDING = {".pfd": 1e-5, ".npz": 1e-6, ".ar": 1e-3, ".ar2": 1e-3, ".phcx": 0.06, ".gz": 0.06}


@pytest.mark.parametrize("name", WRITERS)
def test_one_pulsar_gives_the_same_features_in_every_format(tmp_path, name):
    fold = pulsar()
    path = WRITERS[name](tmp_path / name, fold if name == "fold.pfd" else fold.falling())
    candidate = read(path)
    truth = Candidate(fold.time_phase, fold.freq_phase, fold.freqs_mhz, fold.period_s, fold.dm)

    assert (candidate.period_s, candidate.dm, candidate.duration_s) == pytest.approx((0.05, 60, 120))
    assert (candidate.ra_deg, candidate.dec_deg) == pytest.approx((RA_DEG, DEC_DEG))
    np.testing.assert_allclose(candidate.freqs_mhz, fold.freqs_mhz)
    views = extract_features(candidate, "sgan")
    for view, expected in extract_features(truth, "sgan").items():
        np.testing.assert_allclose(views[view], expected, rtol=0, atol=ROUNDING[path.suffix], err_msg=view)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("misleading", ["no_extension", "other.pfd", "other.npz"])
def test_formats_are_told_apart_by_content(tmp_path, name, misleading):
    path = WRITERS[name](tmp_path / misleading, pulsar())
    assert looks_like_candidate(str(path))
    assert read(path).freq_phase.shape == (8, 64)


@pytest.mark.parametrize("name", WRITERS)
def test_dead_rows_come_out_flat(tmp_path, name):
    # An odd number of bins, so that matrix products have a remainder to round differently.
    fold = pulsar(33, 33, 51).with_values(np.s_[:, 2], 0.1).with_values(np.s_[4], 0.7)
    candidate = read(WRITERS[name](tmp_path / name, fold))
    assert np.flatnonzero(np.ptp(candidate.freq_phase, axis=1) == 0).tolist() == [2]
    assert np.flatnonzero(np.ptp(candidate.time_phase, axis=1) == 0).tolist() == [4]


@pytest.mark.parametrize("name", WRITERS)
def test_one_subband_has_no_frequency_views(tmp_path, name):
    candidate = read(WRITERS[name](tmp_path / name, pulsar(subbands=1)))
    assert (candidate.freq_phase, candidate.freqs_mhz, candidate.dm) == (None, None, 60)
    assert candidate.profile.argmax() == 19


@pytest.mark.parametrize("name", WRITERS)
def test_one_subint_has_no_time_view(tmp_path, name):
    views = extract_features(read(WRITERS[name](tmp_path / name, pulsar(subints=1))), "sgan")
    assert [view for view, values in views.items() if values is None] == ["time_phase"]


def test_side_files_are_not_taken_for_candidates(tmp_path):
    with zipfile.ZipFile(tmp_path / "labels.xlsx", "w") as spreadsheet:
        spreadsheet.writestr("[Content_Types].xml", "<Types/>")
    (tmp_path / "labels.csv").write_text("path,label\n" * 200)
    (tmp_path / "overview.xml").write_text("<?xml version='1.0'?><search/>")
    (tmp_path / "plot.png").write_bytes(b"\x89PNG\r\n\x1a\n" + np.random.default_rng(0).bytes(2000))
    (tmp_path / "zeros").write_bytes(bytes(2000))
    for path in tmp_path.iterdir():
        assert not looks_like_candidate(str(path))
        with pytest.raises(CandidateError, match="matches no supported format"):
            read(path)


def test_reading_imports_nothing_heavy(tmp_path):
    path = write_npz(tmp_path / "fold.npz", pulsar())
    script = f"import sys, pulsar_jax; pulsar_jax.read({str(path)!r}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"jax", "astropy", "scipy"} & set(modules.stdout.split())
