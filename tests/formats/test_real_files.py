import numpy as np
import pytest

from pulsar_jax import CandidateError, extract_features, read

SIDE_FILES = (".csv", ".bestprof", ".polycos")
# As PSRCHIVE reports them: mean period, DM, lowest frequency, duration and position.
ARCHIVES = {
    "psrfits/J1827*": (0.2704971033429865, 381, 963, 272, 276.761396, -7.838667),
    "psrfits/*1744*": (0.004074729143581776, 3.1388, 1359.75, 12925.571657, None, None),
    "psrfits/*.pazi": (5.541476386173298, 182.932247595765, 1395.75, 5047.208229, None, None),
    "timer/*_002-*": (0.08449444078019955, 289.566558838, 1193.5300293, 4318.686656, 279.594, -3.575587),
    "timer/psrchive*": (4.862781, 19.3999996185, 1183.56201172, 545.891008, 113.678083, -62.923806),
}


def test_every_candidate_is_read(data):
    paths = [path for folder in ("real", "formats") for path in (data / folder).glob("*/*")]
    paths = [path for path in paths if path.suffix not in SIDE_FILES and path.parent.name != "broken"]
    assert len(paths) == 833
    for path in paths:
        assert extract_features(read(path), "sgan")["pulse_profile"].std() > 0, path


def test_the_broken_file_is_refused(data):
    with pytest.raises(CandidateError, match="is truncated: it has 49152 bytes"):
        read(data / "formats/broken/truncated.pfd")


def test_pfd_profiles_match_prepfold_s_own(data):
    bestprofs = sorted(data.glob("**/*.pfd.bestprof"))
    assert len(bestprofs) == 4
    for bestprof in bestprofs:
        profile = read(bestprof.with_suffix("")).profile
        assert np.corrcoef(profile, np.loadtxt(bestprof)[:, 1])[0, 1] >= 0.99, bestprof


@pytest.mark.parametrize(
    ("pattern", "period_ms", "dm", "has_band"),
    [
        ("M28A*.pfd", 3.05431527724214, None, False),
        ("Ter5*Cand.pfd", 8.6643139898581, 238.3, False),
        ("Ter5*2446A.pfd", 11.5630585024741, 242.342, True),
    ],
    ids=["events", "time series", "polyco"],
)
def test_kinds_of_pfd(data, pattern, period_ms, dm, has_band):
    candidate = read(next((data / "formats/pfd").glob(pattern)))
    assert 1e3 * candidate.period_s == pytest.approx(period_ms, rel=1e-12)
    assert candidate.dm == pytest.approx(dm)
    assert (candidate.freq_phase is not None) == has_band


@pytest.mark.parametrize("pattern", ARCHIVES)
def test_archives_match_psrchive(data, pattern):
    c = read(next((data / "formats").glob(pattern)))
    assert c.period_s == pytest.approx(ARCHIVES[pattern][0], rel=1e-9)
    values = (c.dm, c.freqs_mhz[0], c.duration_s, c.ra_deg, c.dec_deg)
    assert values == pytest.approx(ARCHIVES[pattern][1:], abs=1e-6)


def test_a_bright_pulsar_is_dedispersed(data):
    panel = read(next((data / "formats/psrfits").glob("J1827*"))).freq_phase
    peaks = panel.reshape(4, -1, 64, 16).sum(axis=(1, 3)).argmax(axis=1)
    assert np.diff(peaks).tolist() == [1, 1, 1]  # what the header's DM leaves of a sweep of four turns


def test_phcx_rows_run_down_from_the_top_of_the_band(data):
    """HTRU's top two subbands are always blanked, because satellites transmit there."""
    for path in (data / "real/parkes").glob("*.phcx*"):
        candidate = read(path)
        assert candidate.freqs_mhz[-2:].tolist() == [1544.5, 1569.5]
        assert not np.ptp(candidate.freq_phase[-2:], axis=1).any(), path
