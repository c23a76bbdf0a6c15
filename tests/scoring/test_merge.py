"""`merge`: shards and nights as one table."""

import shutil
from pathlib import Path

import pytest
from commands import read_rows, run
from small_survey import CATALOGUE, contents, to_rounding, write_candidate

from pulsar_jax.scoring.journal import holding

HEADER = "path,score,status,error,period_ms,dm\n"


@pytest.fixture(autouse=True)
def _in_a_new_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("psrcat.db").write_text(CATALOGUE)


def merged(*texts, flags=()):
    for number, text in enumerate(texts):
        Path(f"{number}.csv").write_text(text)
    files = [f"{number}.csv" for number in range(len(texts))]
    errors = run("merge", *files, "--output=all.csv", *flags).stderr
    return read_rows("all.csv"), errors


@pytest.mark.parametrize("when", ["score", "merge"])
def test_merged_shards_are_the_rows_of_one_run(when):
    for seed, period_s in enumerate((0.25, 0.125, 0.7, 0.7, 1.93)):
        write_candidate(f"{seed}.npz", period_s, seed, height=seed / 3)
    Path("5.pfd").touch()
    flags = {"score": [], "merge": [], when: ["--catalogue=psrcat.db"]}
    run("score", ".", "--catalogue=psrcat.db", status=3)
    for index in range(7):
        run("score", ".", f"--shard={index}/7", "--allow_errors", *flags["score"])
    run("merge", *sorted(Path().glob("scores.*-of-7.csv")), "--output=all.csv", *flags["merge"])
    assert read_rows("all.csv") == to_rounding(read_rows("scores.csv"))
    assert [bool(row["group"]) for row in read_rows("all.csv")] == [True] * 4 + [False] * 2


def test_a_later_row_replaces_an_earlier_one_unless_it_would_lose_a_score():
    first = f"{HEADER}a,0.1,ok,,5,\nb,,error,cut short,,\nc,0.9,ok,,,\nd,,error,old,,\n"
    second = (
        f"{HEADER}e,0.5,ok,,,\nd,,error,new,,\n./c,,error,gone,,\nb,0.3,ok,,,\n{Path.cwd()}/a,0.2,ok,,7,\n"
    )
    rows, errors = merged(first, second)
    assert [(Path(row["path"]).name, row["score"][:3], row["error"]) for row in rows] == [
        ("a", "0.2", ""),
        ("b", "0.3", ""),
        ("c", "0.9", ""),
        ("d", "", "new"),
        ("e", "0.5", ""),
    ]
    assert "did not replace a score, such as 1.csv, line 4" in errors
    assert "another period, such as 1.csv, line 6" in errors


def test_beams_with_the_same_names_stay_apart_though_their_files_have_gone():
    for seed, beam in enumerate(("b1", "b2")):
        write_candidate(f"{beam}/cand.npz", seed=seed)
        run("score", ".", f"--output=../res/{beam}.csv", cwd=beam)
        shutil.rmtree(beam)
    run("merge", "res/b1.csv", "res/b2.csv", "--output=all.csv")
    assert [row["path"] for row in read_rows("all.csv")] == ["b1/cand.npz", "b2/cand.npz"]


def test_a_table_that_grows_keeps_its_group_numbers():
    merged(f"{HEADER}a,0.6,ok,,250,80\nb,0.5,ok,,250,80\n")
    Path("night.csv").write_text(f"{HEADER}x,0.9,ok,,31.3,20\ny,0.9,ok,,31.3,20\na,0.7,ok,,250,80\n")
    run("merge", "all.csv", "night.csv", "--output=all.csv")
    assert [row["path"] + row["group"] for row in read_rows("all.csv")] == ["a1", "b1", "x2", "y2"]


def test_a_mixture_of_models_or_catalogues_is_named():
    header = "path,score,model,catalogue\n"
    rows, errors = merged(f"{header}a,0.1,old-12,v1.db\nb,0.1,old-12,v1.db\n", f"{header}c,0.1,new-34,\n")
    assert [row["model"] for row in rows] == ["old-12", "old-12", "new-34"]
    assert "old-12 (2 rows), new-34 (1 rows)" in errors and "v1.db (2 rows), none (1 rows)" in errors
    _, errors = merged(f"{header}a,0.1,old-12,v1.db\n", f"{header}a,0.2,new-34,\n")
    assert "different" not in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.csv typo.csv --output=all.csv", "typo.csv: No such file"),
        ("a.csv labels.csv --output=all.csv", "labels.csv: found no header"),
        ("empty.csv --output=all.csv", "there are no scores"),
        ("a.csv --output=labels.csv", "would be overwritten"),
        ("noted.csv --output=noted.csv", "would be overwritten"),
        ("a.csv --output=psrcat.db --catalogue=psrcat.db", "would be overwritten"),
        ("a.csv --output=busy.csv", "being written by another process"),
    ],
)
def test_a_mistake_in_merging_is_one_line_and_changes_nothing(arguments, message):
    Path("a.csv").write_text(f"{HEADER}a,0.1,ok,,,\n")
    Path("empty.csv").write_text(HEADER)
    Path("labels.csv").write_text("path,label\na,1\n")
    Path("noted.csv").write_text("path,score,note\na,0.1,a whole night's thought\n")
    with holding(Path("busy.csv")):
        before = contents(".")
        (line,) = run("merge", *arguments.split(), status=1).stderr.splitlines()
        assert message in line and contents(".") == before
