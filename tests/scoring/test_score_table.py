"""`score_table`, and the columns that come from PulsarX's table."""

import math
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table
from commands import read_rows, run
from small_survey import CATALOGUE, write_candidate

import pulsar_jax

CANDS = """#Beam cfbf00012
#id\tdm_old f2_new acc_old\tacc_new\tS/N
2\t\t80\t\t0\t\t1\t\t-12.5\t\t9
1 80 0 1 -0.0 9
"""


@pytest.fixture(autouse=True)
def _beam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, period_s in enumerate((0.25, 0.125, 0.7), 1):
        write_candidate(f"beam/J_60101.25000_cfbf00012_{number:05d}.ar", period_s, number)
    Path("beam/J_60101.25000_cfbf00012.cands").write_text(CANDS)


def from_cands(*flags):
    errors = run("score", "beam", *flags).stderr
    rows = read_rows("scores.csv")
    return [(row["beam"], row["candidate_id"], row["acceleration_m_s2"]) for row in rows], errors


def test_the_table_is_the_commands_with_its_error_rows():
    Path("beam/empty.pfd").touch()
    Path("psrcat.db").write_text(CATALOGUE)
    table = pulsar_jax.score_table(Path("beam"), catalogue="psrcat.db")
    run("score", "beam", "--catalogue=psrcat.db", status=3)
    rows = read_rows("scores.csv")
    assert list(table) == list(rows[0])
    assert table["known_harmonic"].tolist() == ["1", "1/2", "", ""]
    for name in table.keys() - {"known_harmonic"}:
        is_number = table[name].dtype == float
        expected = [float(row[name] or math.nan) if is_number else row[name] for row in rows]
        np.testing.assert_array_equal(table[name], expected, name)

    Table(table).write("scores.fits")
    saved = Table.read("scores.fits")
    assert list(saved[saved["status"] == "error"]["error"]) == ["the file is empty"]


def test_a_loaded_model_and_a_list_of_files_serve_too():
    model, paths = pulsar_jax.load_model(), sorted(Path("beam").glob("*.ar"))[::-1]
    table = pulsar_jax.score_table(paths, model)
    np.testing.assert_allclose(table["score"], model.score(paths), atol=1e-9)
    with pytest.raises(pulsar_jax.InputError, match="typo: no such file"):
        pulsar_jax.score_table("typo")


def test_archives_join_their_cands_table_by_id_and_an_update_reads_it_again():
    cells, errors = from_cands()
    assert cells == [("cfbf00012", "1", "0"), ("cfbf00012", "2", "-12.5"), ("", "", "")]
    assert "does not list 1 of its archives" in errors
    next(Path("beam").glob("*.cands")).write_text(CANDS + "3 80 0 1 7 9\n")
    assert from_cands("--update")[0][2] == ("cfbf00012", "3", "7")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CANDS + "3 80 0", "line 5: 3 values under 6 headings"),
        (CANDS.replace("-12.5", "fast"), "'fast' is not a number"),
        (CANDS + "2 80 0 1 5 9\n", "id 2 is listed twice"),
        ("1 80 0 1 -0.0 9\n", "no header"),
    ],
)
def test_a_bad_cands_table_is_named_and_stops_nothing(text, message):
    next(Path("beam").glob("*.cands")).write_text(text)
    cells, errors = from_cands()
    assert cells == [("", "", "")] * 3 and message in errors


def test_a_real_pulsarx_beam_gets_the_values_that_pulsarx_printed(data):
    (cands,) = data.glob("pipelines/pulsarx_beam/*.cands")
    ids, frequencies, accelerations = np.loadtxt(cands, usecols=(0, 6, 12), unpack=True)
    table = pulsar_jax.score_table(sorted(cands.parent.glob("*.ar")))
    assert set(table["beam"]) == {"cfbf00001"} and table["candidate_id"].tolist() == ids.tolist()
    np.testing.assert_allclose(table["acceleration_m_s2"], accelerations, rtol=1e-5)
    np.testing.assert_allclose(table["period_ms"], 1e3 / frequencies, rtol=1e-3)
