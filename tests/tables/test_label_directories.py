"""Which of several files with one base name a label lands on."""

import os
import random
from pathlib import Path

import pytest

from pulsar_jax import InputError
from pulsar_jax.tables.join import all_matches, match_labels
from pulsar_jax.tables.labels import Label


@pytest.fixture(autouse=True)
def survey(tmp_path, monkeypatch):
    for pointing in ("Ter5", "M28"):
        for beam in ("beam01", "beam02"):
            create(tmp_path / "survey" / pointing / beam / "cand_1.pfd")
    monkeypatch.chdir(tmp_path)


def create(path, content=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content or str(path))


def labels_for(*names, kept_in="notes"):
    return [Label(name, "pulsar", os.path.abspath(kept_in), "labels.csv") for name in names]


def landed(labels, names):
    return [names[row] for row in all_matches(labels, names)[0]]


@pytest.mark.parametrize(
    ("name", "joins"),
    [
        ("cand_1.pfd", True),
        ("beam02/cand_1.pfd", True),
        ("beam01/cand_1.pfd", False),
        ("M28/beam02/cand_1.pfd", True),
        ("Ter5/beam02/cand_1.pfd", False),
        ("M28\\beam02\\cand_1.pfd", True),
        ("M28\\beam01\\cand_1.pfd", False),
        ("../beam01/cand_1.pfd", False),
        ("/gone/survey/M28/beam02/cand_1.pfd", True),
        ("D:\\M28\\beam02\\cand_1.pfd", True),
        ("/gone/survey/M28/beam01/cand_1.pfd", False),
        ("/gone/survey/M15/beam02/cand_1.pfd", False),
        ("/gone/elsewhere/cand_1.pfd", False),
        ("plots/cand_1.png", True),
        ("beam02/plots/cand_1.png", True),
        ("beam01/plots/cand_1.png", False),
        ("plots/beam02/cand_1.pfd.png", True),
        ("plots/beam01/cand_1.pfd.png", False),
        ("M28/PNGs/cand_1.png", True),
        ("Ter5/cand_1.png", False),
        ("features/cand_1_dm_curve.npy", True),
        ("beam01/cand_1_dm_curve.npy", False),
    ],
)
@pytest.mark.parametrize("scored_in", ["survey/M28/beam02", "survey/M28"])
def test_a_label_joins_only_where_its_directories_agree(name, joins, scored_in, monkeypatch):
    labels = labels_for(name)
    path = os.path.relpath("survey/M28/beam02/cand_1.pfd", scored_in)
    monkeypatch.chdir(scored_in)
    assert landed(labels, [path]) == [path] * joins


def test_the_refusal_says_why(monkeypatch):
    monkeypatch.chdir("survey/M28/beam02")
    with pytest.raises(InputError, match=r"beam01/cand_1.pfd does not fit .*/beam02/cand_1.pfd, which is in"):
        match_labels(labels_for("beam01/cand_1.pfd", kept_in="/notes"), ["./cand_1.pfd"])


def test_deleting_files_moves_no_label_to_the_next_beam(monkeypatch):
    os.remove("survey/M28/beam01/cand_1.pfd")
    for name in ("cand_1.pfd", "plots/cand_1.png"):
        assert not landed(labels_for(name, kept_in="survey/M28/beam01"), ["survey/M28/beam02/cand_1.pfd"])
    os.remove("survey/M28/beam02/cand_1.pfd")
    monkeypatch.chdir("survey/M28/beam02")
    assert not landed(labels_for("beam01/cand_1.pfd", kept_in="/notes"), ["cand_1.pfd"])


def test_a_plot_stands_for_the_archive_beside_it():
    labels = labels_for("cand_1.png", kept_in="survey/Ter5/beam01")
    assert not landed(labels, ["survey/M28/beam01/cand_1.pfd"])
    names = ["archives/cand_1.ar", "folds/cand_1.ar"]
    assert landed(labels_for("folds/cand_1.png", kept_in="."), names) == ["folds/cand_1.ar"]


def test_a_moved_survey_keeps_its_pointings_apart(monkeypatch, caplog):
    monkeypatch.chdir("survey/M28")
    labels = labels_for("/gone/Ter5/beam01/cand_1.pfd", "/gone/M28/beam02/cand_1.pfd")
    assert landed(labels, ["beam01/cand_1.pfd", "beam02/cand_1.pfd"]) == ["beam02/cand_1.pfd"]
    assert "/gone/M28/beam02/cand_1.pfd is taken for beam02/cand_1.pfd" in caplog.text


def test_a_directory_that_is_still_there_has_not_moved(monkeypatch):
    os.remove("survey/Ter5/beam01/cand_1.pfd")
    labels = labels_for(os.path.abspath("survey/Ter5/beam01/cand_1.pfd"))
    monkeypatch.chdir("survey/M28")
    assert not landed(labels, ["beam01/cand_1.pfd"])


def test_scores_of_base_names_take_labels_with_directories():
    assert landed(labels_for("survey/M28/beam01/cand_1.pfd", kept_in="."), ["cand_1.pfd"]) == ["cand_1.pfd"]


def test_a_staged_link_takes_the_label_of_its_file():
    os.mkdir("work")
    os.symlink("../survey/M28/beam01/cand_1.pfd", "work/cand_1.pfd")
    assert landed(labels_for("M28/beam01/cand_1.pfd"), ["work/cand_1.pfd"])
    assert not landed(labels_for("M28/beam02/cand_1.pfd"), ["work/cand_1.pfd"])


def test_copies_and_links_in_label_folders_name_their_originals():
    names = [f"survey/{beam}/cand_1.pfd" for beam in range(50)]
    for name in names:
        create(name)
    create("sorted/pulsar/cand_1.pfd", names[3])
    os.mkdir("sorted/rfi")
    os.symlink(os.path.abspath(names[40]), "sorted/rfi/cand_1.pfd")
    assert landed(labels_for("pulsar/cand_1.pfd", kept_in="sorted"), names[:9]) == [names[3]]
    assert landed(labels_for("rfi/cand_1.pfd", kept_in="sorted"), names) == [names[40]]


@pytest.mark.parametrize("seed", range(10))
def test_no_label_lands_on_another_file_wherever_scoring_ran(seed, monkeypatch):
    rng = random.Random(seed)
    files = [f"{p}/beam{b}/cand_{c}.ar" for p in ("Vela", "Crab") for b in range(3) for c in range(3)]
    for file in files:
        create(f"night/{file}")
    labelled = rng.sample(files, 9)
    labels = labels_for(*(rng.choice([file, f"plots/{file[:-3]}.png"]) for file in labelled))
    scored_in = rng.choice(["", "Vela", "Crab/beam1"])
    scored = [file for file in files if file.startswith(scored_in)]
    monkeypatch.chdir(f"night/{scored_in}")
    matches, _ = all_matches(labels, [os.path.relpath(file, scored_in or ".") for file in scored])
    expected = {file: [label] for file, label in zip(labelled, labels, strict=True) if file in scored}
    assert {scored[row]: given for row, given in matches.items()} == expected
