"""`score`'s columns for positions, groups and known pulsars."""

import numpy as np
import pytest
from commands import read_rows, run

KNOWN = ("known_pulsar", "known_harmonic", "known_basis")
CATALOGUE = """PSRJ =1+1,x
RAJ 10:00:00.0
DECJ -40:00:00
F0 4.0000000
DM 80.0
@---
"""


@pytest.fixture
def beam(tmp_path, monkeypatch):
    """The working directory: a pulsar, its harmonic with no position, a stranger twice, and an empty file."""
    monkeypatch.chdir(tmp_path)
    position = {"ra_deg": 150.1, "dec_deg": -40.0}
    for name, period_s, extra in (("a", 0.25, position), ("b", 0.125, {}), ("c", 0.7, {}), ("d", 0.7, {})):
        time_phase, freq_phase = np.random.default_rng(ord(name)).normal(size=(2, 16, 64))
        band = {"freq_phase": freq_phase, "freqs_mhz": np.linspace(1200, 1500, 16), "dm": 80}
        np.savez(f"{name}.npz", time_phase=time_phase, period_s=period_s, **band, **extra)
    (tmp_path / "e.pfd").touch()
    (tmp_path / "psrcat.db").write_text(CATALOGUE)
    return tmp_path


def test_a_catalogue_adds_marks_and_changes_nothing_else(beam):
    run("score", ".", "--output=plain.csv", status=3)
    run("score", ".", "--catalogue=psrcat.db", status=3)
    rows = read_rows("scores.csv")
    assert [tuple(row[name] for name in ("ra_deg", "dec_deg", *KNOWN)) for row in rows] == [
        ("150.10000", "-40.00000", "'=1+1,x", "1", "position"),
        ("", "", "'=1+1,x", "P/2", "no position"),
        *[("",) * 5] * 3,
    ]
    assert "".join(row["group"] for row in rows) in ("1122", "2211")
    assert read_rows("plain.csv") == [row | dict.fromkeys((*KNOWN, "catalogue"), "") for row in rows]


def test_shards_do_not_share_group_numbers(beam):
    for index in range(2):
        run("score", "a.npz", "c.npz", "b.npz", "d.npz", f"--shard={index}/2")
    groups = [[row["group"] for row in read_rows(f"scores.{index}-of-2.csv")] for index in range(2)]
    assert groups == [["1", "1"], ["2", "2"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--catalogue=typo.db"], "typo.db: No such file"),
        (["--catalogue="], "--catalogue is empty"),
        (["--catalogue=a.npz"], "a.npz: not an ATNF psrcat.db"),
        (["--catalogue=psrcat.db", "--format=pics"], "--format=pics has no place for known pulsars"),
        (["--catalogue=psrcat.db", "--output=./psrcat.db"], "would be overwritten"),
    ],
)
def test_a_mistake_with_the_catalogue_is_one_line_and_writes_nothing(arguments, message, beam):
    before = {path: path.read_bytes() for path in beam.iterdir()}
    (line,) = run("score", ".", *arguments, status=1).stderr.splitlines()
    assert message in line and {path: path.read_bytes() for path in beam.iterdir()} == before
