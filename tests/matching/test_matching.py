"""Known-pulsar matching. The pulsars are invented, except in the tests of real data."""

import subprocess
import sys

import numpy as np
import pytest
from commands import read_rows

import pulsar_jax
from pulsar_jax import InputError
from pulsar_jax.matching import Signals, match_known, nearest_pulsars, read_catalogue
from pulsar_jax.matching.psrcat import MAX_BYTES

NAN = np.nan
PLAIN = {"PSRJ": "J1000-4000", "RAJ": "10:00:00.00", "DECJ": "-40:00:00.0", "P0": "0.25000000", "DM": "80.00"}


def text_of(*pulsars):
    lines = ("".join(f"{key:<9}{value}\n" for key, value in each.items() if value) for each in pulsars)
    return "#CATALOGUE 0.1\n" + "".join(f"{each}@------\n" for each in lines)


@pytest.fixture
def catalogue_of(tmp_path):
    def read(*changes):
        (tmp_path / "psrcat.db").write_text(text_of(*(PLAIN | each for each in changes)))
        return read_catalogue(tmp_path / "psrcat.db")

    return read


def match_one(catalogue, period_s=0.25, dm=80, ra_deg=150, dec_deg=-40):
    matches = match_known(Signals([period_s], [dm], [ra_deg], [dec_deg]), catalogue)
    return matches.name[0], matches.harmonic[0], matches.basis[0]


@pytest.mark.parametrize(
    ("signal", "harmonic", "basis"),
    [
        ({}, "1", "position"),
        ({"period_s": 0.25 * (1 + 1e-4)}, "1", "position"),
        ({"period_s": 0.125}, "1/2", "position"),
        ({"period_s": 0.75}, "3", "position"),
        ({"period_s": 0.25 * 2 / 3}, "2/3", "position"),
        ({"period_s": 0.25 / 16}, "1/16", "position"),
        ({"period_s": 0.25 * 3 / 7}, "3/7", "position"),
        ({"dec_deg": -44}, "1", "position"),
        ({"dec_deg": -46}, "1", "far position"),
        ({"dm": 88}, "1", "position"),
        ({"dm": NAN}, "1", "position"),
        ({"ra_deg": NAN}, "1", "no position"),
        ({"ra_deg": 0, "dec_deg": 0}, "1", "no position"),
        ({"period_s": 0.25 * (1 + 1e-3)}, "", ""),
        ({"period_s": 0.25 / 33}, "", ""),
        ({"period_s": NAN}, "", ""),
        ({"period_s": -0.25}, "", ""),
        ({"dm": 100}, "", ""),
        ({"dm": NAN, "dec_deg": -46}, "", ""),
        ({"dm": NAN, "ra_deg": NAN}, "", ""),
    ],
)
def test_period_and_dm_must_agree(catalogue_of, signal, harmonic, basis):
    assert match_one(catalogue_of({}), **signal) == ("J1000-4000" if basis else "", harmonic, basis)


@pytest.mark.parametrize(
    ("lines", "inside", "outside"),
    [
        ({"P0": None, "F0": "4.00000000"}, 0, 1e-3),
        ({"P0": "0.250"}, 3e-3, 6e-3),
        ({"P0": "2.5000D-1  4  ref"}, 6e-4, 1e-3),
        # Twenty years at 1e-12 s/s add 0.25% to the period, and no date up to 1990 takes that away.
        ({"P1": "1E-12", "PEPOCH": "50000"}, 2.5e-3, -2.5e-3),
        ({"P0": None, "F0": "4.00000000", "F1": "-1.6E-11", "PEPOCH": "50000"}, 2.5e-3, -2.5e-3),
        # 2 pi x 1.375 light-seconds in a tenth of a day is 0.001 c.
        ({"PB": "0.1", "A1": "1.375"}, -1e-3, 1.5e-3),
        ({"FB0": "1.1574E-4", "A1": "1.375"}, 1e-3, -1.5e-3),
        ({"PB": "0.1", "A1": "1.375", "ECC": "0.6"}, 2e-3, 2.5e-3),
        ({"BINARY": "BT"}, 5e-4, 1e-3),
    ],
)
def test_the_period_window_follows_the_ephemeris(catalogue_of, lines, inside, outside):
    catalogue = catalogue_of(lines)
    assert match_one(catalogue, 0.25 * (1 + inside))[0] == "J1000-4000"
    assert match_one(catalogue, 0.25 * (1 + outside))[0] == ""


def test_ecliptic_positions_agree_with_astropy(catalogue_of):
    coordinates = pytest.importorskip("astropy.coordinates")
    longitudes, latitudes = np.random.default_rng(0).uniform((0, -90), (360, 90), (30, 2)).T
    catalogue = catalogue_of(
        *(
            {"RAJ": None, "DECJ": None, "ELONG": f"{longitude:.8f}", "ELAT": f"{latitude:.8f}"}
            for longitude, latitude in zip(longitudes, latitudes, strict=True)
        )
    )
    truth = coordinates.SkyCoord(longitudes, latitudes, unit="deg", frame="barycentricmeanecliptic")
    read = coordinates.SkyCoord(catalogue.ra_deg, catalogue.dec_deg, unit="deg")
    assert truth.separation(read).arcsec.max() < 0.1


def test_short_positions_and_missing_values(catalogue_of):
    catalogue = catalogue_of(
        {"RAJ": "23:59.5", "DECJ": "-00:30"},
        {"PSRJ": "J1", "P0": None},
        {"PSRJ": "J2", "DECJ": "+57", "DM": None},
    )
    assert list(catalogue.name) == ["J1000-4000", "J2"]
    np.testing.assert_allclose([catalogue.ra_deg, catalogue.dec_deg], [[359.875, 150], [-0.5, 57]])
    assert match_one(catalogue, ra_deg=0.1, dec_deg=-0.5)[0] == "J1000-4000"
    assert match_one(catalogue, dm=300, dec_deg=57.9)[0] == "J2"
    assert match_one(catalogue, dm=300, ra_deg=NAN)[0] == ""


def test_interference_at_dm_zero_is_not_a_slow_nearby_pulsar(catalogue_of):
    catalogue = catalogue_of({"P0": "4.0000000", "DM": "3.00"})
    assert [match_one(catalogue, 4, dm)[0] for dm in (0, 4)] == ["", "J1000-4000"]


def test_a_cluster_matches_its_own_and_spares_a_discovery(catalogue_of):
    rng = np.random.default_rng(1)
    periods = np.append(rng.uniform(0.002, 0.008, 38), [0.003, 0.0030003])
    cluster = catalogue_of(*({"PSRJ": f"J{at}", "P0": f"{period:.12f}"} for at, period in enumerate(periods)))

    def names(period_s):
        return match_known(Signals(period_s, *np.tile([[80], [150], [-40]], len(period_s))), cluster).name

    assert list(names(periods)) == list(names(periods / 2)) == list(cluster.name)
    assert not any(names(periods / 7 * (1 + 1.3e-4))[:-2])
    assert np.mean(names(rng.uniform(0.002, 0.008, 5000)) != "") < 0.02


def test_a_match_does_not_depend_on_the_other_signals(catalogue_of):
    rng = np.random.default_rng(2)
    draws = zip(
        10 ** rng.uniform(-2.5, 0.5, 50), rng.uniform(20, 200, 50), rng.integers(37, 44, 50), strict=True
    )
    catalogue = catalogue_of(
        *(
            {"PSRJ": f"J{p}", "P0": f"{p:.10f}", "DM": f"{dm:.2f}", "DECJ": f"-{dec}:00:00"}
            for p, dm, dec in draws
        )
    )
    pulsar = rng.integers(50, size=10_000)
    period_s = catalogue.period_s[pulsar] / rng.integers(1, 9, 10_000) * rng.normal(1, 1e-4, 10_000)
    dm = catalogue.dm[pulsar] * rng.normal(1, 0.03, 10_000)
    columns = np.array([period_s, dm, rng.choice([150, NAN], 10_000), np.full(10_000, -40)])
    together = match_known(Signals(*columns), catalogue)
    assert 0.2 < np.mean(together.name != "") < 0.95
    for row in range(0, 10_000, 50):
        assert match_one(catalogue, *columns[:, row]) == tuple(each[row] for each in vars(together).values())
    assert match_known(Signals([], [], [], []), catalogue).name.shape == (0,)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not an ATNF psrcat.db"),
        ("path,label\na.pfd,1\n", "not an ATNF psrcat.db"),
        ("\x1f\x8b\x08\0", "plain UTF-8 text"),
        (text_of(PLAIN | {"P0": "0,25"}), "line 5: P0 is '0,25'"),
        (text_of(PLAIN | {"P0": "nan"}), "line 5: P0 is 'nan'"),
        (text_of(PLAIN | {"P0": "0"}), "line 5: P0 is '0'"),
        (text_of(PLAIN | {"PSRJ": None}), "no PSRJ line"),
        (text_of(PLAIN | {"PSRJ": "J\x1b[2J"}), "line 2: PSRJ is not a name"),
    ],
)
def test_a_file_with_no_usable_pulsar_is_refused_with_its_cause(tmp_path, content, message, caplog):
    (tmp_path / "bad.db").write_text(content)
    with pytest.raises(InputError, match=rf"bad\.db.*{message}"):
        read_catalogue(tmp_path / "bad.db")
    assert not caplog.messages


@pytest.mark.parametrize(
    ("typo", "warning", "basis"),
    [
        ({"DECJ": "+58:5015.77"}, "line 4: DECJ is '+58:5015.77'", "no position"),
        ({"DECJ": None, "DEC": "-40:00"}, "line 3: RAJ comes without", "no position"),
        ({"RAJ": "150.0"}, "line 3: RAJ is '150.0'", "no position"),
        ({"DM": " "}, "line 6: DM has no value", "position"),
        ({"P1": "1E-1S"}, "line 7: P1 is '1E-1S'", "position"),
        ({"P0": "0,25", "F0": "4.000000"}, "line 5: P0 is '0,25'", "position"),
        ({"P0": "0,25"}, "line 5: P0 is '0,25'", ""),
    ],
)
def test_a_typo_costs_one_field_or_pulsar_and_is_named(catalogue_of, typo, warning, basis, caplog):
    catalogue = catalogue_of(typo, {"PSRJ": "J2", "P0": "0.77770000"})
    (message,) = caplog.messages
    assert f"psrcat.db, {warning}" in message
    assert message.endswith("J1000-4000 is read without it" if basis else "J1000-4000 is left out")
    assert match_one(catalogue)[2] == basis
    assert match_one(catalogue, 0.7777) == ("J2", "1", "position")


def test_pulsars_stay_apart_without_their_separators(tmp_path, caplog):
    pulsars = [PLAIN, {"PSRB": "B2"} | PLAIN | {"PSRJ": "J2", "DM": None}] * 20
    (tmp_path / "psrcat.db").write_text(text_of(*pulsars).replace("@", "#"))
    catalogue = read_catalogue(tmp_path / "psrcat.db")
    assert list(catalogue.b_name) == ["", "B2"] * 20
    np.testing.assert_array_equal(catalogue.dm, [80, NAN] * 20)
    assert "line 9: PSRJ starts a pulsar" in caplog.messages[0] and "19 more typos" in caplog.messages[-1]


def test_a_huge_catalogue_is_refused(tmp_path):
    with open(tmp_path / "huge.db", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        read_catalogue(tmp_path / "huge.db")


def test_a_catalogue_saved_on_windows(tmp_path):
    text = text_of(PLAIN).removeprefix("#CATALOGUE 0.1\n").removesuffix("\n@------\n")
    (tmp_path / "psrcat.db").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert match_one(read_catalogue(tmp_path / "psrcat.db")) == ("J1000-4000", "1", "position")


def test_real_folds_match_their_labels(data):
    labels = [row for row in read_rows(data / "real/labels.csv") if not row["path"].endswith(".npz")]
    candidates = (pulsar_jax.read(data / "real" / row["path"]) for row in labels)
    signals = Signals(*np.array([(c.period_s, c.dm, c.ra_deg, c.dec_deg) for c in candidates], float).T)
    matches = match_known(signals, read_catalogue(data / "catalogue/psrcat.db"))
    assert list(matches.name) == [row["pulsar"] for row in labels]
    # One header holds 0, 0. Another spells its seconds 010.0000, and has a position all the same.
    assert np.isnan(signals.ra_deg).sum() == 1 and set(matches.basis) == {"", "position"}


def test_real_pulsars_lie_where_their_names_say_and_match_themselves(data, caplog):
    catalogue = read_catalogue(data / "catalogue/psrcat.db")
    assert not caplog.messages and catalogue.name[catalogue.b_name == "B0833-45"] == ["J0835-4510"]
    assert catalogue.name[np.nanargmax(catalogue.flux_mjy)] == "J0835-4510"
    named_ra_deg = np.array([15 * int(name[1:3]) + int(name[3:5]) / 4 for name in catalogue.name])
    named_dec_deg = np.array([int(name[5:8]) for name in catalogue.name])
    assert np.mean(np.hypot(catalogue.ra_deg - named_ra_deg, catalogue.dec_deg - named_dec_deg) < 1.5) > 0.995
    itself = Signals(catalogue.period_s, catalogue.dm, catalogue.ra_deg, catalogue.dec_deg)
    names = match_known(itself, catalogue).name
    assert all(names) and np.mean(names == catalogue.name) > 0.999


def test_b_names_and_the_source_are_read(catalogue_of):
    catalogue = catalogue_of({"PSRB": "B0958-39"}, {"PSRJ": "J2"}, {"PSRJ": None, "PSRB": "B3"})
    assert list(catalogue.name) == ["J1000-4000", "J2", "B3"]
    assert list(catalogue.b_name) == ["B0958-39", "", "B3"] and catalogue.source == "psrcat.db"


def test_the_nearest_pulsar_is_on_the_sky_or_else_in_period_and_dm(catalogue_of):
    catalogue = catalogue_of({}, {"DECJ": "-50:00:00", "P0": "1.000"}, {"DECJ": "+10:00:00", "DM": "20"})
    rows = [(0.25, 80, 150, -47), (0.3, 25, NAN, NAN), (0.9, NAN, NAN, NAN), (NAN,) * 4]
    nearest = nearest_pulsars(Signals(*np.tile(np.transpose(rows), 100)), catalogue)
    assert list(nearest.row) == [1, 2, 1, -1] * 100
    assert list(nearest.on_sky) == [True, False, False, False] * 100
    np.testing.assert_allclose(nearest.separation_deg, [3, NAN, NAN, NAN] * 100)


def test_matching_imports_nothing_slow():
    code = "import sys, pulsar_jax.matching; assert not {'jax', 'scipy', 'astropy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
