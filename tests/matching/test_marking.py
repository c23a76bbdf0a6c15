"""The whole marking step: direct matches, and their passing through groups."""

import dataclasses

import numpy as np
import pytest
from commands import read_rows

import pulsar_jax
from pulsar_jax.matching import Signals, match_known, read_catalogue
from pulsar_jax.tables.marking import mark
from pulsar_jax.tables.scores import MARKS, Scores

NAN = np.nan
PULSAR = {"period_ms": 700.0, "dm": 50.0, "snr": 40.0, "known_pulsar": "J1", "known_harmonic": "1"}
BLANK = {"known_pulsar": "", "known_harmonic": "", "known_basis": ""}


@pytest.fixture(scope="module")
def catalogue(data):
    return read_catalogue(data / "catalogue/psrcat.db")


def table_of(*changes):
    """A marked pulsar, then unmarked rows that differ from it as given."""
    rows = [
        PULSAR | {"known_basis": "position"},
        *(PULSAR | BLANK | {"snr": 10.0} | each for each in changes),
    ]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return Scores.of(path=[""] * len(rows), logit=-np.arange(len(rows)), **columns)


def marks_of(scores):
    return list(zip(scores.known_pulsar, scores.known_harmonic, scores.known_basis, strict=True))


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        ({"period_ms": 700.05}, ("J1", "1", "group")),
        ({"period_ms": 2100}, ("J1", "3", "group")),
        ({"period_ms": 2100, "snr": NAN}, ("J1", "3", "group")),
        ({"period_ms": 300}, ("J1", "3/7", "group")),
        ({"period_ms": 350, "snr": 90}, ("J1", "1/2", "group")),
        ({"period_ms": 2100, "snr": 90}, ("", "", "")),
        ({"period_ms": 351}, ("", "", "")),
        ({"known_pulsar": "J2", "known_harmonic": "2", "known_basis": "position"}, ("J2", "2", "position")),
        ({"known_pulsar": "J2", "known_harmonic": "2", "known_basis": "group"}, ("J1", "1", "group")),
        ({"dm": 200, "known_pulsar": "J1", "known_harmonic": "1", "known_basis": "group"}, ("", "", "")),
    ],
)
def test_what_a_member_inherits(member, expected):
    assert marks_of(mark(table_of(member), None)) == [("J1", "1", "position"), expected]


@pytest.mark.parametrize(("donor", "heir"), [("2/3", "1/3"), ("2", "1"), ("02-Jan", "")])
def test_an_inherited_harmonic_is_relative_to_the_pulsar(donor, heir):
    table = dataclasses.replace(table_of({"period_ms": 350}), known_harmonic=np.array([donor, ""], object))
    assert marks_of(mark(table, None))[1] == ("J1", heir, "group")


def test_a_loose_member_inherits_only_where_few_pulsars_could_be_met_by_chance():
    loose = {"period_ms": 175 * (1 + 1e-4), "dm": 51}
    others = [{"period_ms": 1.01**n, "dm": 300, "known_pulsar": f"J{n}"} for n in range(2, 400)]
    alone, crowded = mark(table_of(loose), None), mark(table_of(loose, *others), None)
    assert alone.group[1] == crowded.group[1] == 1
    assert (alone.known_pulsar[1], crowded.known_pulsar[1]) == ("J1", "")


def test_marking_again_changes_nothing_in_any_order(catalogue):
    rng = np.random.default_rng(0)
    seen = catalogue.take(rng.choice(len(catalogue), 40)[rng.integers(40, size=600)])
    table = Scores.of(
        path=seen.name,
        logit=rng.normal(size=600),
        snr=rng.uniform(5, 50, 600),
        period_ms=1e3 * seen.period_s / rng.integers(1, 10, 600) * rng.normal(1, 1e-5, 600),
        dm=seen.dm * rng.normal(1, 0.005, 600),
    )
    once, order = mark(table, catalogue), rng.permutation(600)
    inherited = once.known_basis == "group"
    assert inherited.sum() > 50 and np.mean(once.known_pulsar[inherited] == seen.name[inherited]) > 0.95
    assert set(once.catalogue) == {"psrcat.db"} and set(mark(table, None).catalogue) == {""}
    for again in (mark(once.take(order), None), mark(once.take(order), catalogue)):
        for name in MARKS:
            np.testing.assert_array_equal(getattr(again, name), getattr(once, name)[order])
    assert not any(mark(once.take(inherited), None).known_pulsar)
    assert len(mark(table.take(slice(0)), catalogue)) == 0


def test_real_harmonics_and_loose_detections_carry_their_pulsars_name(data, catalogue):
    labels = read_rows(data / "real/labels.csv")
    labels = [row for row in labels if row["pulsar"] in ("J0809-4753", "J1711-5350", "J1947-43")]
    table = pulsar_jax.score_table([data / "real" / row["path"] for row in labels], catalogue=catalogue)
    names = dict(zip(table["path"], table["known_pulsar"], strict=True))
    assert [names[str(data / "real" / row["path"])] for row in labels] == [row["pulsar"] for row in labels]
    assert set(table["known_harmonic"]) == {"1", "3", "1/7", "1/9"}


@pytest.mark.parametrize("ratio", [3 / 7, 3 / 8])
def test_only_a_bright_pulsar_is_recognised_at_a_rare_ratio_with_no_position(catalogue, ratio):
    pulsars = catalogue.take(np.isin(catalogue.name, ["J0837-4135", "J1639-4359"]))
    signals = Signals(pulsars.period_s * ratio * (1 + 1e-5), pulsars.dm + 0.2, [NAN] * 2, [NAN] * 2)
    assert list(match_known(signals, catalogue).name) == ["J0837-4135", ""]


def test_a_far_position_is_no_worse_than_none(catalogue):
    rng = np.random.default_rng(1)
    period_s = catalogue.period_s / rng.integers(1, 4, len(catalogue)) * rng.normal(1, 5e-5, len(catalogue))
    dm = catalogue.dm * rng.normal(1, 0.01, len(catalogue))
    unplaced = match_known(Signals(period_s, dm, NAN * dm, NAN * dm), catalogue).name != ""
    assert 0.1 < unplaced.mean() < 0.9
    for offset_deg in (4, 6, 20, 80):
        dec_deg = catalogue.dec_deg - np.copysign(offset_deg, catalogue.dec_deg)
        assert all(match_known(Signals(period_s, dm, catalogue.ra_deg, dec_deg), catalogue).name[unplaced])


def test_few_discoveries_are_marked(catalogue):
    rng = np.random.default_rng(2)
    is_new = (rng.random(len(catalogue)) < 0.2) & ~np.isnan(catalogue.dm)
    new = catalogue.take(np.tile(np.flatnonzero(is_new), 80))
    table = Scores.of(
        path=new.name,
        period_ms=1e3 * new.period_s * rng.uniform(0.8, 1.2, len(new)),
        **{name: getattr(new, name) for name in ("dm", "ra_deg", "dec_deg")},
    )
    assert np.mean(mark(table, catalogue.take(~is_new)).known_pulsar != "") < 0.005
