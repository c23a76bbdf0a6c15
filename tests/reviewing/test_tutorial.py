"""Runs the tutorial's own commands in order, and labels in a browser where it says to."""

import os
import re
import shlex
from pathlib import Path

import pytest
from browsing import export, forget, listed, press, save, type_in
from commands import read_rows, run

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"


@pytest.mark.slow
def test_two_nights(page):
    commands = [shlex.split(line) for line in re.findall(r"(?m)^pulsar-jax (.*)", TUTORIAL.read_text())]

    def then(name):
        assert commands[0][0] == name
        return run(*commands.pop(0))

    def open_page(labeller):
        page.goto("about:blank")
        page.goto(Path("review.html").resolve().as_uri())
        type_in(page, "#labeller", labeller)

    def truth():
        return {
            os.path.join(labels.parent, row["path"]): row["label"] == "1"
            for labels in Path().glob("survey/*/labels.csv")
            for row in read_rows(labels)
        }

    def shortlisted_pulsars():
        assert Path("shortlist/shortlist.pdf").read_bytes().startswith(b"%PDF")
        is_pulsar = truth()
        found = [is_pulsar[row["path"]] for row in read_rows("shortlist/shortlist.csv")]
        assert found.count(False) <= 3
        return sum(found)

    then("simulate")
    then("score")
    assert "no catalogue was used" in then("shortlist").stderr
    first_night = shortlisted_pulsars()
    assert first_night >= 8

    then("review")
    for labeller, keys, saved_as in (("Ann", "1 " * 10, "mine.csv"), ("Bo", "2 1 1", "colleague.csv")):
        open_page(labeller)
        press(page, keys)
        export(page)
        os.rename("labels.csv", saved_as)
        forget(page)
    assert "whose labels disagree, which the page lists: 1" in then("review").stderr
    open_page("Ann")
    page.click("#list .row")
    press(page, "1")
    settled = read_rows(save(page, "e"))
    assert {row["label"] for row in settled} == {"pulsar"} and len({row["path"] for row in settled}) == 10

    then("simulate")
    assert "120 of 240 are unchanged" in then("score").stderr
    then("shortlist")
    assert shortlisted_pulsars() >= first_night + 8
    then("review")
    forget(page)
    open_page("Ann")
    assert not any(listed(page, "data-label"))
    assert "10 candidates, 10 of them pulsars" in then("evaluate").stdout

    assert "not the search" in then("completeness").stdout
    assert len(read_rows("completeness/injections.csv")) == 2000 and Path("completeness/recall.pdf").exists()
    assert not commands
