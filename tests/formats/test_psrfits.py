import dataclasses

import numpy as np
import pytest
from astropy.io import fits
from fold_writers import (
    DEC_DEG,
    DEC_TEXT,
    RA_DEG,
    RA_TEXT,
    Fold,
    assert_panels,
    chebyshev_table,
    fits_table,
    polyco_table,
    pulsar,
    write_psrfits,
)

from pulsar_jax import CandidateError, read

NO_PERIOD = {"PERIOD": ("D", np.zeros(12))}
SECONDS = np.arange(5, 120, 10)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fold.ar"


def test_pulsarx_layout(path):
    """No history, a period that drifts, shifts against the top channel, and zapping by a scale of 0."""
    fold = dataclasses.replace(pulsar(), dm=900).with_values(np.s_[:, 2], 0)
    periods_s = 0.002 * (1 + 1e-4 * np.arange(12))
    subints = [
        Fold(cube[None], fold.freqs_mhz, period_s, fold.dm).dispersed()[0]
        for cube, period_s in zip(fold.aligned, periods_s, strict=True)
    ]
    stored = Fold(np.stack(subints), fold.freqs_mhz, dm=0).falling()
    changes = {"primary": {"OBSFREQ": 1400}, "header": {"DM": 900}, "columns": {"PERIOD": ("D", periods_s)}}
    candidate = read(write_psrfits(path, stored, "AA+BB", history=False, **changes))
    assert_panels(candidate, fold)
    assert (candidate.period_s, candidate.dm) == pytest.approx((periods_s.mean(), 900))


def test_a_scrunched_channel_whose_centre_moves_stays_in_phase(path):
    fold = pulsar(subbands=1)
    freqs_mhz = np.where(np.arange(12) % 2, 1350, 1450)
    shifts = np.rint(fold.dm / 2.41e-4 * (freqs_mhz**-2.0 - 1400**-2.0) / fold.period_s * 64).astype(int)
    cube = np.stack([np.roll(subint, shift, -1) for subint, shift in zip(fold.aligned, shifts, strict=True)])
    write_psrfits(path, Fold(cube, fold.freqs_mhz), columns={"DAT_FREQ": ("D", freqs_mhz)})
    np.testing.assert_allclose(read(path).time_phase, fold.time_phase, atol=1e-3)


def test_period_from_the_nearest_polyco(path):
    table = polyco_table([(500, 30, [0, 0, 0]), (0, 20, [0.3, 0.6, 0.03]), (-500, 10, [0, 0, 0])])
    candidate = read(write_psrfits(path, pulsar(), tables=[table], columns=NO_PERIOD))
    assert candidate.period_s == pytest.approx(np.mean(1 / (20.01 + 0.001 * SECONDS / 60)), rel=1e-10)


def test_period_from_the_tempo2_predictor(path):
    table = chebyshev_table([(-900, -100, lambda t: 7 * t), (-100, 700, lambda t: 20 * t + 1e-5 * t**2)])
    candidate = read(write_psrfits(path, pulsar(), tables=[table], columns={"PERIOD": None}))
    assert candidate.period_s == pytest.approx(np.mean(1 / (20 + 2e-5 * SECONDS)), rel=1e-8)


def test_the_period_column_comes_before_a_predictor(path):
    candidate = read(write_psrfits(path, pulsar(), tables=[polyco_table([(0, 30, [0, 0])])]))
    assert candidate.period_s == pytest.approx(0.05)


def test_period_from_the_history_when_there_is_no_other(path):
    with fits.open(write_psrfits(path, pulsar(), columns=NO_PERIOD), memmap=False) as file:
        file["HISTORY"] = fits_table("HISTORY", TBIN=("D", [1, 0.05 / 64]), NBIN_PRD=("I", [128, 64]))
        file.writeto(path.with_name("converted.ar"))
    assert_panels(read(path.with_name("converted.ar")), pulsar())


def test_dm_from_the_ephemeris_or_the_primary_header(path):
    ephemeris = fits_table("PSRPARAM", PARAM=("128A", ["DMEPOCH 55000", "DM   6.0D1 1 0.01"]))
    assert read(write_psrfits(path, pulsar(), tables=[ephemeris], header={"DM": "*"})).dm == 60
    assert read(write_psrfits(path, pulsar(), primary={"CHAN_DM": 60}, header={"DM": None})).dm == 60
    assert read(write_psrfits(path, pulsar(subbands=1), header={"DM": "*"})).dm is None


@pytest.mark.parametrize(
    ("cards", "position"),
    [
        ({"RA": "00:00:00.000", "DEC": "+00:00:00.000"}, (None, None)),
        ({"RA": "*", "DEC": "*"}, (None, None)),
        ({"RA": None, "COORD_MD": "J2000", "STT_CRD1": RA_TEXT, "STT_CRD2": DEC_TEXT}, (RA_DEG, DEC_DEG)),
        ({"RA": None, "COORD_MD": "GAL", "STT_CRD1": RA_TEXT, "STT_CRD2": DEC_TEXT}, (None, None)),
    ],
)
def test_position(path, cards, position):
    candidate = read(write_psrfits(path, pulsar(), primary=cards))
    assert (candidate.ra_deg, candidate.dec_deg) == pytest.approx(position)


def test_float_data_with_nan_and_one_scale_for_both_polarisations(path):
    halves = np.stack([pulsar().with_values(np.s_[3, 4], np.nan).dispersed() / 2] * 2, axis=1)
    columns = {
        "DATA": ("E", halves),
        "DAT_SCL": ("E", np.ones((12, 8))),
        "DAT_OFFS": ("E", np.zeros((12, 8))),
    }
    assert_panels(
        read(write_psrfits(path, pulsar(), "AABB", columns=columns)), pulsar().with_values((3, 4), 0)
    )


def test_search_mode_is_refused_from_the_first_header_alone(path):
    path.write_bytes(write_psrfits(path, pulsar(), primary={"OBS_MODE": "SEARCH"}).read_bytes()[:2880])
    with pytest.raises(CandidateError, match="search-mode"):
        read(path)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"primary": {"OBS_MODE": "*"}, "header": {"NBIN": 1, "NSBLK": 4096}}, "search-mode"),
        ({"header": {"NBIN": "*"}}, "absurd NBIN"),
        ({"header": {"NBIN": -64}}, "absurd NBIN"),
        ({"header": {"NCHAN": 10**9}}, "outside the limit"),
        ({"header": {"NBIN": 128}}, "DATA column has 512 values"),
        ({"header": {"NPOL": 3}}, "3 polarisations"),
        ({"header": {"DM": "*"}}, "without a DM"),
        ({"columns": {"DAT_FREQ": None}}, "no DAT_FREQ column"),
        ({"columns": {"DAT_FREQ": ("D", np.zeros((12, 8)))}}, "not a band"),
        ({"columns": NO_PERIOD}, "no folding period"),
        ({"columns": NO_PERIOD, "tables": [polyco_table([(0, 0, [0, 0])])]}, "no folding period"),
        ({"columns": NO_PERIOD, "tables": [fits_table("T2PREDICT", PREDICT=("8A", ["x"]))]}, "T2PREDICT"),
    ],
)
def test_unusable_headers_and_columns(path, changes, cause):
    with pytest.raises(CandidateError, match=cause):
        read(write_psrfits(path, pulsar(), **changes))


def test_other_fits_files_are_refused(path):
    fits.PrimaryHDU(np.ones((40, 40))).writeto(path)
    with pytest.raises(CandidateError, match="no SUBINT"):
        read(path)
