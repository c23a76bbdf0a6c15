"""What `score` may replace, and the layouts of other pipelines."""

import os
from pathlib import Path

import pytest
from commands import read_rows, run
from small_survey import contents, write_candidate

from pulsar_jax.tables.reading import read_scores

PICS = (
    "pics_trapum_ter5,pics_palfa,"
    "pics_meerkat_l_sband_combined_best_recall,pics_palfa_meerkat_l_sband_best_fscore"
)
HEADER = f"beam_id,{PICS},png_path,note\n"


@pytest.fixture(autouse=True)
def _beam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_candidate("b1/z_00001.ar", seed=1, height=0.6)
    write_candidate("b1/a_00002.ar", seed=2, height=3)


def score_cells(*paths):
    run("score", *paths, "--output=expected.csv")
    cells = [row["score"] for row in read_rows("expected.csv")]
    assert len(set(cells)) == len(cells)
    return cells


def refused(*arguments):
    before = contents(".")
    errors = run("score", *arguments, status=1).stderr
    assert contents(".") == before
    return errors


@pytest.mark.parametrize(
    "content",
    [
        b"beam_id,pics_palfa,png_path,classification\n1,0.5,plots/a.png,T1_CAND\n",
        "path,label\na.pfd,1\n".encode("utf-16"),
        b"path,score,status,label\na.pfd,0.500000000,ok,1\n",
        b"filename,label\n",
        b"filename,label\na.pfd,1\n",
        b"a.pfd 1.0\n",
        b"a.pfd 1.000000000\nlook at this one again\n",
        b"\\documentclass{article}\n",
    ],
)
def test_a_file_that_score_could_not_have_written_is_kept(content):
    Path("mine.csv").write_bytes(content)
    assert "would be overwritten" in refused("b1", "--output=mine.csv")


def test_a_strange_file_in_the_journals_place_is_kept():
    Path("scores.csv.partial").write_text("half of a download\n")
    assert "scores.csv.partial is in the way" in refused("b1")


def test_every_layout_is_read_back_and_replaced():
    expected = dict(zip(("a_00002.ar", "z_00001.ar"), map(float, score_cells("b1")), strict=True))
    Path("b1/out.txt").write_text("filename,pulsar_jax\na.pfd,0.500000000\n")
    for layout in ("pics", "sgan", "compact", "trapum", "csv", "pics"):
        run("score", ".", f"--format={layout}", "--output=out.txt", cwd="b1")
        scores = read_scores(["b1/out.txt"])
        assert dict(zip(scores.path, scores.score, strict=True)) == {
            f"b1/{k}": v for k, v in expected.items()
        }


def test_trapum_rows_follow_the_id_and_none_may_be_missing():
    second, first = score_cells("b1")
    run("score", "b1", "--format=trapum")
    assert Path("pics_scores.txt").read_text() == (
        "arfile,clfl2_trapum_Ter5.pkl,clfl2_PALFA.pkl\n"
        f"b1/z_00001.ar,{first},{first}\nb1/a_00002.ar,{second},{second}\n"
    )
    Path("b1/b_00000.ar").touch()
    errors = refused("b1", "--format=trapum", "--allow_errors")
    assert "b_00000.ar: the file is empty" in errors and "was not written" in errors


def test_candyjar_gets_its_scores_and_keeps_every_other_byte():
    write_candidate("b2/z_00001.ar", seed=3, height=0.5)
    write_candidate("b2/c.pfd", seed=4, height=0.7)
    scores = score_cells("b2/z_00001.ar", "b1/z_00001.ar", "b1/a_00002.ar", "b2/c.pfd")
    plots = ("b2/plots/z_00001.png", "b1/plots/z_00001.png", "plots/a_00002.png", "c.pfd.png")

    def text(scores):
        rows = [f"007,{s},{s},{s},{s},{plot}, caf\xe9\n" for s, plot in zip(scores, plots, strict=True)]
        return "".join(["# made by hand\n", HEADER, *rows[:2], "\n", HEADER, *rows[2:]]).replace("\n", "\r\n")

    Path("candidates.csv").write_bytes(text(["0.0", "", "0.25", "0"]).encode("latin-1"))
    run("score", "b1", "b2", "--format=candyjar")
    assert Path("candidates.csv").read_bytes() == text(scores).encode("latin-1")


def test_candyjar_gains_the_columns_that_it_lacks():
    (score,) = score_cells("b1/z_00001.ar")
    Path("candidates.csv").write_text("png_path,dm\nz_00001.png,3\n")
    run("score", "b1", "--format=candyjar")
    assert Path("candidates.csv").read_text() == f"png_path,dm,{PICS}\nz_00001.png,3{f',{score}' * 4}\n"


def test_candyjar_gives_no_row_another_beams_score():
    rows = [f"1,0.5,0.5,0.5,0.5,{plot},\n" for plot in ("b1/z_00001.png", "b2/z_00001.png", "b1/empty.png")]
    Path("candidates.csv").write_text("".join([HEADER, *rows]))
    Path("b1/empty.ar").touch()
    errors = run("score", "b1", "--format=candyjar", status=3).stderr
    assert "b2/z_00001.png" in errors and "empty.ar: the file is empty" in errors
    _, changed, *kept = Path("candidates.csv").read_text().splitlines(keepends=True)
    assert changed != rows[0] and kept == rows[1:]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "candidates.csv does not exist"),
        ("png_path,classification\nz_00001.png,RFI\n", "holds CandyJar's labels"),
        ("png_path;dm\nz_00001.png;3\n", "with commas"),
        ('png_path,note\nz_00001.png,"a, b"\n', "line 2: 3 cells under 2 headings"),
        ("png_path\nother.png\n", "no png_path shares its name"),
        ("png_path\na_00002.png\n", "could show b1/a_00002.ar or b2/a_00002.ar"),
        (f"{HEADER}1,,,,,z_00001.png,\n1,,,,,gone.png,\n", "line 3: gone.png has no score"),
    ],
)
def test_a_candyjar_file_that_cannot_be_filled_is_kept(text, message):
    write_candidate("b2/a_00002.ar")
    if text:
        Path("candidates.csv").write_text(text)
    assert message in refused("b1", "b2", "--format=candyjar")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--update --format=pics", "--update needs --format=csv"),
        ("--update --output=-", "must be a file"),
        ("--format=candyjar --output=-", "must be a file"),
        ("--format=trapum --shard=0/2", "cannot take --shard"),
    ],
)
def test_flags_that_do_not_go_together(flags, message):
    assert message in refused("b1", *flags.split())


def test_scores_in_a_folder_of_their_own_serve_from_there():
    run("score", "b1", "--output=res/g.csv")
    assert read_rows("res/g.csv")[0]["path"] == "b1/a_00002.ar"
    Path("labels.csv").write_text("path,label\nb1/a_00002.ar,1\nb1/z_00001.ar,0\n")
    assert "wrote 2 of 2" in run("review", "g.csv", cwd="res").stderr
    report = run("evaluate", "--scores=g.csv", "--labels=../labels.csv", cwd="res").stdout
    assert "2 candidates, 1 of them" in report
    assert sorted(os.listdir("res")) == ["g.csv", "review.html"]
