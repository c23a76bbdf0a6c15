"""Labels on the review page: none is lost over nights, moves, browsers and colleagues."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from browsing import export, export_rows, forget, import_file, listed, press, show, type_in
from commands import run
from review_inputs import fields, numbered, write_candidates

HEADER = "path,label,labeller,note\n"
RELEASE = Path(__file__).parents[1] / "fixtures/release_0_1_0"


def in_folder(folder, count):
    return {f"{folder}/{name}": values for name, values in numbered(count).items()}


@pytest.mark.parametrize("same_browser", [True, False])
def test_a_second_nights_export_holds_the_first_nights_labels(page, same_browser):
    write_candidates(numbered(20))
    show(page)
    press(page, "1 2 3 " * 5)
    first = export(page)
    if not same_browser:
        forget(page)
    write_candidates(numbered(21))
    show(page, skip=["labels.csv"])
    press(page, "1 4 2")
    assert export(page) == first | {"c15.npz": "pulsar", "c16.npz": "unsure", "c17.npz": "interference"}


def test_labels_are_exported_at_todays_paths_and_outlive_their_rows(page):
    write_candidates(in_folder("survey", 3))
    Path("kept").mkdir()
    np.savez("kept/old.npz", **fields(9))
    Path("kept/labels.csv").write_text("file,class\nc1.npz,0\nc2.npz,rfi\nold.npz,1\nbeam9/deleted.pfd,1\n")
    show(page, labels=["kept/labels.csv"], count=2)
    assert listed(page, "data-label") == [None, "non-pulsar"]
    assert export(page) == {
        "survey/c1.npz": "non-pulsar",
        "survey/c2.npz": "interference",
        "kept/old.npz": "pulsar",
        "beam9/deleted.pfd": "pulsar",
    }


def test_labels_never_exported_follow_a_survey_that_grows_and_moves(page):
    write_candidates(in_folder("before", 4))
    show(page)
    press(page, "1 2 3")
    shutil.rmtree("before")
    write_candidates(in_folder("after/night1", 5))
    show(page, count=1)
    press(page, "4")
    page.reload()
    kinds = ["unsure", "interference", "noise"]
    assert export(page) == {f"after/night1/c{number}.npz": kind for number, kind in enumerate(kinds)}


def test_a_survey_that_shares_one_file_gets_no_other_label(page):
    write_candidates(numbered(4))
    show(page)
    press(page, "1 2 2 2")
    write_candidates(numbered(4, first_seed=10) | {"c0.npz": fields(0)})
    show(page, count=3)
    assert export(page) == {"c0.npz": "pulsar"}


def test_what_release_0_1_0_stored_comes_back(page, monkeypatch, tmp_path):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / "release"))
    show(page)
    for key, name in (("8ac715ea0632d59690f8", "moved.npz"), ("elsewhere", "%22off%2Cpage.npz%22")):
        record = {"label": "pulsar", "cell": name, "loose_key": key, "survey": "61bb14f81a3356c8cef0"}
        page.evaluate(
            "item => localStorage.setItem(...item)", [f"pulsar-jax label {key}", json.dumps(record)]
        )
    page.reload()
    on_page, off_page = export(page)
    assert os.path.exists(on_page) and off_page == "off,page.npz"


def test_a_change_of_mind_outlasts_the_older_file(page):
    write_candidates(numbered(3))
    Path("old.csv").write_text(HEADER + "c0.npz,pulsar,,faint\nc1.npz,pulsar,,\n")
    show(page, labels=["old.csv"])
    press(page, "Home 2 Delete")
    show(page, skip=["old.csv"])
    assert export_rows(page) == [("c0.npz", "interference", "", "faint")]


def test_a_disagreement_is_kept_until_it_is_settled(page):
    write_candidates(numbered(4))
    Path("ann.csv").write_text(HEADER + "c0.npz,pulsar,Ann,\nc1.npz,pulsar,Ann,faint\nc2.npz,noise,Ann,\n")
    show(page)
    press(page, "1 2 2")
    type_in(page, "#labeller", "Bo")
    assert import_file(page, "ann.csv") == "ann.csv: 3 labels, 3 new"
    assert listed(page, "data-label") == ["pulsar", "disputed", "interference", None]
    unsettled = export_rows(page)
    assert unsettled[2:4] == [
        ("c1.npz", "unsure", "Bo", "[disputed: interference]"),
        ("c1.npz", "unsure", "Ann", "[disputed: pulsar] faint"),
    ]
    assert (
        "2 candidates, 1 of them pulsars"
        in run("evaluate", "--scores=scores.csv", "--labels=labels.csv").stdout
    )

    forget(page)
    show(page, skip=["labels.csv"], count=1)
    assert sorted(export_rows(page)) == sorted(unsettled)
    type_in(page, "#labeller", "Cy")
    page.click("#show-disputes")
    page.click("#disputes .open")
    press(page, "3")
    page.reload()
    assert "0 new" in import_file(page, "ann.csv") and not page.is_visible("#show-disputes")
    assert export_rows(page)[:2] == [
        ("c1.npz", "noise", "Cy", "overrules Ann: pulsar (faint)"),
        ("c1.npz", "interference", "Bo", ""),
    ]


def test_contradicting_a_colleague_does_not_overrule_them(page):
    write_candidates(numbered(2))
    Path("ann.csv").write_text(HEADER + "c0.npz,pulsar,Ann,\n")
    show(page, labels=["ann.csv"])
    type_in(page, "#labeller", "Bo")
    press(page, "Home Delete 2 1 End 2 End 1")
    type_in(page, "#labeller", "Cy")
    press(page, "End 3")
    assert listed(page, "data-label") == ["disputed", "disputed"]
    assert "Bo says pulsar" in page.inner_text("#status")


def test_a_nameless_label_is_not_taken_for_one_that_was_overruled(page):
    write_candidates(numbered(2))
    Path("theirs.csv").write_text("path,label\nc0.npz,pulsar\n")
    show(page, labels=["theirs.csv"])
    press(page, "Home 2")
    assert page.inner_text("#status") == "#1: interference, where it was pulsar"
    import_file(page, "theirs.csv")
    assert listed(page, "data-label") == ["disputed", None]


def test_a_disagreement_off_the_page_can_be_settled_and_undone(page):
    write_candidates(numbered(3))
    Path("ann.csv").write_text(HEADER + "c1.npz,1,Ann,\nc2.npz,1,Ann,\n")
    Path("bo.csv").write_text(HEADER + "c1.npz,rfi,Bo,\nc2.npz,rfi,Bo,\n")
    show(page, skip=["ann.csv"])
    import_file(page, "bo.csv")
    page.reload()
    page.click("#show-disputes")
    page.locator("#disputes button[data-label=pulsar]").first.dblclick()
    assert page.inner_text("#show-disputes") == "1 disagreement"
    press(page, "Escape z")
    assert page.inner_text("#show-disputes") == "2 disagreements"


@pytest.mark.parametrize("note", ["=1+1", "1/2", "'-3", 'a "wide", faint; <b>pulse</b> à 50\N{DEGREE SIGN}'])
def test_a_note_stays_text_and_comes_back_as_typed(page, note):
    write_candidates(numbered(2))
    show(page)
    type_in(page, "#labeller", "@Zoë")
    press(page, "c")
    page.keyboard.insert_text(note)
    page.click(".row[data-rank='2']")
    assert page.input_value("#note") == ""
    press(page, "Home 1")
    rows = [("c0.npz", "pulsar", "'@Zoë", note if note[0] == "a" else f"'{note}")]
    assert export_rows(page) == rows
    forget(page)
    show(page, labels=["labels.csv"])
    press(page, "Home")
    assert page.inner_text("#opinions") == f"@Zoë: pulsar {note}"
    assert "0 new" in import_file(page, "labels.csv") and export_rows(page) == rows


def test_an_import_joins_by_path_and_never_to_another_beam(page):
    write_candidates(
        {f"survey/{name}.npz": fields(n) for n, name in enumerate(["b1/x", "b1/y", "b1/z", "b2/x"])}
    )
    Path("ann.csv").write_bytes(
        "\ufeffAnn's labels;\r\n\r\nFile Name;Class\r\nx.npz;1\r\ny.npz;RFI\r\nb2/z.npz;1\r\n;\r\n"
        "C:\\ann\\survey\\b1\\z.npz;0,0\r\n".encode()
    )
    show(page, count=3)
    assert "2 not on this page" in import_file(page, "ann.csv")
    assert listed(page, "data-label") == [None, "interference", "non-pulsar"]
    assert {"x.npz": "pulsar", "b2/z.npz": "pulsar"}.items() <= export(page).items()
    press(page, "z")
    assert not any(listed(page, "data-label"))


def test_a_bad_file_imports_nothing_and_says_why(page):
    write_candidates(numbered(2))
    show(page)
    for content, cause in (
        (b"path,label\nc0.npz,1\nc1.npz,maybe\n", "line 3"),
        (b'path,label,note\nc0.npz,1,"open\nc1.npz,1,\nc2.npz,1,shut"\n', "line 2"),
        ("path,label\nc0.npz,1\n".encode("utf-16"), "UTF-8"),
        (Path("scores.csv").read_bytes(), "no header"),
    ):
        Path("bad.csv").write_bytes(content)
        assert cause in import_file(page, "bad.csv") and not any(listed(page, "data-label"))
