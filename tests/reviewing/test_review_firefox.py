"""The review page in Firefox, where each local page has a storage of its own."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import read_rows
from firefox import start_firefox, wait_for
from matplotlib.image import imread
from review_inputs import build, fields, numbered, write_candidates

pytestmark = pytest.mark.slow
ENTER = "\ue007"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("neither firefox-esr nor firefox is on PATH")
    with start_firefox(program, tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


def export(firefox):
    return sorted(tuple(row.values()) for row in read_rows(firefox.save("e", "labels.csv")))


def test_a_second_nights_page_keeps_the_first_nights_labels_and_a_colleagues(firefox):
    write_candidates(numbered(5))
    build(output="night1.html")
    firefox.open("night1.html")
    firefox.click("#labeller")
    firefox.press(f"Bo{ENTER}c=faint{ENTER}12")
    firefox.send("Refresh")
    first = [("c0.npz", "pulsar", "Bo", "'=faint"), ("c1.npz", "interference", "Bo", "")]
    assert export(firefox) == first

    write_candidates(numbered(6))
    build(output="night2.html", skip=["labels.csv"])
    firefox.open("night2.html")
    assert firefox.evaluate("localStorage.length") == 0
    firefox.press("3")
    Path("ann.csv").write_text("path,label,labeller\nc2.npz,pulsar,Ann\n")
    firefox.choose_file("#import-file", "ann.csv")
    wait_for(lambda: "ann.csv" in firefox.text("#status"))
    assert firefox.listed("data-label") == ["disputed", None, None, None]
    firefox.click("#show-disputes")
    firefox.click("#disputes button[data-label=pulsar]")
    assert export(firefox) == [*first, ("c2.npz", "pulsar", "Ann", "")]


def test_a_slip_of_the_hand_labels_nothing_unseen(firefox):
    write_candidates(numbered(3))
    build()
    firefox.open("review.html")
    firefox.click("#verdicts [data-label=pulsar]", times=2)
    firefox.press(f" {ENTER}")
    assert firefox.listed("data-label") == ["pulsar", None, None]
    firefox.press("213")
    assert firefox.listed("data-label") == ["pulsar", "interference", "pulsar"]


def test_filters_outlast_a_reload_and_the_list_and_the_figure_are_saved(firefox):
    write_candidates({"faint.npz": fields(0), "bright.npz": fields(1, height=50)})
    build()
    firefox.open("review.html")
    firefox.press(f"/bright{ENTER}")
    firefox.send("Refresh")
    assert [row["path"] for row in read_rows(firefox.save("l", "list.csv"))] == ["bright.npz"]
    red = imread(firefox.save("f", "bright.npz.png"))[..., 0]
    assert np.count_nonzero(np.diff((red[-500:-200] < 0.4).all(axis=0))) == 8  # two turns of two panels


def test_it_fits_half_a_laptops_screen(firefox):
    write_candidates(numbered(3))
    build()
    firefox.send("SetWindowRect", width=683, height=740)
    firefox.open("review.html")
    parts = "[...document.querySelectorAll('#plots canvas, footer > *, #export')]"
    boxes = f"{parts}.map(part => part.getBoundingClientRect())"
    assert firefox.evaluate("innerWidth") <= 683
    assert firefox.evaluate(
        f"{boxes}.every(b => b.height && b.right <= innerWidth && b.bottom <= innerHeight)"
    )
