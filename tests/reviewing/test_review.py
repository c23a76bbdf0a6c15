"""The `review` command and the numbers that it puts on the page. test_review_page.py opens the page."""

import csv
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import run

from pulsar_jax import Candidate, InputError
from pulsar_jax.dispersion import delay_s
from pulsar_jax.reviewing.job import review_to_file
from pulsar_jax.reviewing.plots import CURVE_STEPS, SHADES, plots_of
from pulsar_jax.runtime.files import TEXT
from pulsar_jax.tables.reading import read_scores

CATALOGUE = "PSRJ J1000-4000\nRAJ 10:00:00.0\nDECJ -40:00:00\nP0 0.2500000\nDM 80.0\n@---\n"
KNOWN = {"period_s": 0.25, "dm": 80, "ra_deg": 150, "dec_deg": -40}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fields(seed, height=1.0, rows=16, bins=64, **changes):
    """A pulse at phase 0.2 in unit noise, with a period and DM of its own."""
    rng = np.random.default_rng(seed)
    pulse = height * np.exp(-0.5 * ((np.arange(bins) / bins - 0.2) / 0.02) ** 2)
    time_phase, freq_phase = pulse + rng.standard_normal((2, rows, bins))
    facts = {"period_s": rng.uniform(0.01, 1), "dm": rng.uniform(10, 500), "duration_s": 600}
    panels = {"time_phase": time_phase, "freq_phase": freq_phase, "freqs_mhz": np.linspace(300, 400, rows)}
    return {name: value for name, value in (panels | facts | changes).items() if value is not None}


def write_candidates(candidates, scores_file="scores.csv", logits=None):
    """Files and their scores, which fall in the order given unless there are `logits`."""
    logits = np.linspace(5, -5, len(candidates)) if logits is None else logits
    with open(scores_file, "w", **TEXT) as file:
        table = csv.writer(file)
        table.writerow(["path", "score", "logit", "period_ms", "dm"])
        for (name, values), logit in zip(candidates.items(), logits, strict=True):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            np.savez(name, **values)
            table.writerow(
                [name, 1 / (1 + np.exp(-logit)), logit, 1e3 * values["period_s"], values.get("dm")]
            )


def numbered(count, first_seed=0):
    return {f"c{number}.npz": fields(first_seed + number) for number in range(count)}


def build(*files, output="review.html", pick="best", count=1000, catalogue=None, skip=()):
    review_to_file(files or ["scores.csv"], output, pick, count, catalogue, skip)
    return data_of(output)


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(page).read_text("utf-8"))[1])


def paths(data):
    return [candidate["path"] for candidate in data["candidates"]]


def curve(plot):
    return np.interp(plot["steps"], [0, CURVE_STEPS], plot["range"])


def image(plot):
    return np.array([SHADES.index(shade) for shade in plot["shades"]]).reshape(plot["rows"], -1)


def test_plots_centre_the_pulse_and_are_in_units_of_the_noise():
    plots = plots_of(Candidate(**fields(0, height=5)))
    profile = curve(plots["profile"])
    assert profile.max() == pytest.approx(5 * 16**0.5, rel=0.15)
    assert np.std(profile[:24]) == pytest.approx(1, rel=0.3)
    for summed in (profile, image(plots["time_phase"]).sum(axis=0), image(plots["freq_phase"]).sum(axis=0)):
        assert abs(summed.argmax() - 31.5) < 2
    assert np.median(curve(plots_of(Candidate(**fields(0, height=0)))["dm_curve"])) == pytest.approx(
        1, abs=0.3
    )


def test_the_dm_curve_peaks_at_the_true_dm_of_a_fold_that_missed_it():
    values = fields(0, height=5, period_s=0.5, dm=100)
    late_bins = np.round(delay_s(4, values["freqs_mhz"]) / 0.5 * 64).astype(int)
    values["freq_phase"] = np.array(list(map(np.roll, values["freq_phase"], late_bins)))
    plot = plots_of(Candidate(**values))["dm_curve"]
    assert np.linspace(*plot["dms"], len(plot["steps"]))[np.argmax(plot["steps"])] == pytest.approx(
        104, abs=0.6
    )


def test_a_thousand_of_the_largest_candidates_fit_in_twenty_megabytes():
    def page_bytes(count):
        write_candidates(
            {f"{'d' * 100}/{n}.npz": fields(n, rows=256, bins=1024, **KNOWN) for n in range(count)}
        )
        assert image(build()["candidates"][0]["plots"]["freq_phase"]).shape == (64, 128)
        return os.path.getsize("review.html")

    one = page_bytes(1)
    assert one + 999 * (page_bytes(3) - one) / 2 < 20e6


def test_takes_the_best_of_several_shards_by_logit():
    write_candidates({"a.npz": fields(0), "b.npz": fields(1)}, "0.csv", [50, -1])
    write_candidates({"c.npz": fields(2), "d.npz": fields(3)}, "1.csv", [2, 60])
    run("review", "0.csv", "--count=3", "1.csv")
    data = data_of("review.html")
    assert (paths(data), data["total"]) == (["d.npz", "a.npz", "c.npz"], 4)


def test_finds_files_beside_their_scores_when_only_the_best_were_kept():
    os.mkdir("beam")
    np.savez("beam/kept.npz", **fields(0, period_s=0.5))
    gone = [f"gone{number}.pfd 0.1\n" for number in range(1000)]
    Path("beam/clfresult.txt").write_text("".join([*gone[:503], "kept.npz 0.9\n", *gone[503:]]))
    (kept,) = build("beam/clfresult.txt", count=1)["candidates"]
    assert (kept["path"], kept["period_ms"]) == ("beam/kept.npz", 500)


def test_a_bad_cell_far_down_names_its_line():
    rows = [f"c{number},0.5,{'high' if number == 700 else 1}\n" for number in range(1000)]
    Path("scores.csv").write_text("".join(["path,score,dm\n\n# a comment\n", *rows]))
    with pytest.raises(InputError, match="line 704: the dm 'high'"):
        read_scores(["scores.csv"])


def test_reports_files_that_are_gone_changed_or_unscored():
    write_candidates(numbered(3))
    os.remove("c0.npz")
    np.savez("c1.npz", **fields(9))
    Path("more.csv").write_text("path,score,error\nbad.pfd,,the file is empty\n")
    assert "c0.npz: No such file" in run("review", "scores.csv", "more.csv", status=3).stderr
    data = data_of("review.html")
    gone, changed, sound = data["candidates"]
    assert gone["plots"] is None and gone["period_ms"] == pytest.approx(1e3 * fields(0)["period_s"])
    assert "has changed" in changed["problem"] and not sound["problem"]
    assert data["unshown"] == {"count": 1, "first": ["bad.pfd: not scored: the file is empty"]}
    run("review", "scores.csv", "--allow_errors")


def test_marks_known_pulsars_and_repeats_across_shards_and_leaves_scores_alone():
    write_candidates({"a.npz": fields(0, **KNOWN), "b.npz": fields(1)}, "0.csv", [3, 2])
    write_candidates({"c.npz": fields(2, **KNOWN | {"period_s": 0.125})}, "1.csv", [1])
    Path("psrcat.db").write_text(CATALOGUE)
    marked = build("0.csv", "1.csv", catalogue="psrcat.db")["candidates"]
    assert [each["group"] for each in marked] == [1, None, 1]
    assert [each["known"] and list(each["known"].values()) for each in marked] == [
        ["J1000-4000", "1", "position"],
        None,
        ["J1000-4000", "1/2", "position"],
    ]
    assert [each | {"known": None} for each in marked] == build("0.csv", "1.csv")["candidates"]


def test_keeps_the_known_pulsars_of_a_scores_file_but_not_its_group_numbers():
    write_candidates(numbered(2))
    Path("scores.csv").write_text(
        "path,score,group,known_pulsar,known_harmonic,known_basis\n"
        "c0.npz,0.9,1,B0329+54,3,no position\nc1.npz,0.8,1,,,\n"
    )
    first, second = build()["candidates"]
    assert first["known"] == {"pulsar": "B0329+54", "harmonic": "3", "basis": "no position"}
    assert (second["known"], first["group"]) == (None, None)


def test_informative_picks_are_doubtful_and_of_every_kind():
    kinds = {"common": (2, 0.5, 60), "faint": (0, 1.5, 3), "bright": (50, 1.5, 3), "sure": (2, -15, 30)}
    candidates, logits = {}, []
    for kind, (height, logit, count) in kinds.items():
        candidates |= {f"{kind}/{n}.npz": fields(len(logits) + n, height, **KNOWN) for n in range(count)}
        logits += [logit] * count
    write_candidates(candidates, logits=logits)
    os.remove("common/0.npz")
    data = build(pick="informative", count=6)
    assert len(set(paths(data))) == 6
    assert set(map(os.path.dirname, paths(data))) == {"common", "faint", "bright"}
    assert data["unshown"]["first"] == ["common/0.npz: No such file or directory"]
    assert build(pick="informative", count=6) == data


def test_informative_picks_hold_no_copies():
    write_candidates({f"c{number}.npz": fields(number % 2) for number in range(8)})
    assert len(paths(build(pick="informative", count=4))) == 2


def test_skips_what_is_labelled():
    write_candidates(numbered(4))
    Path("labels.csv").write_text("path,label\nc0.npz,pulsar\nc1.npz,unsure\nc2.npz,noise\n")
    assert paths(build(skip=["labels.csv"])) == ["c1.npz", "c3.npz"]


@pytest.mark.parametrize("output", ["scores.csv", "c0.npz", "labels.csv", "link.html", "psrcat.db", ".", "-"])
def test_replaces_nothing_but_an_earlier_page(output):
    write_candidates(numbered(1))
    Path("labels.csv").write_text("path,label\nc0.npz,1\n")
    Path("psrcat.db").write_text(CATALOGUE)
    os.symlink("labels.csv", "link.html")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match="--output"):
        build(output=output)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_failed_build_leaves_the_earlier_page():
    write_candidates(numbered(1))
    earlier = build()
    shutil.copy("scores.csv", "c0.npz")
    with pytest.raises(InputError, match=r"no candidate could be read, such as c0\.npz"):
        build()
    assert data_of("review.html") == earlier


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.csv"], 1, "absent.csv: No such file"),
        (["c0.npz"], 1, "c0.npz: not UTF-8 text"),
        (["errors.csv"], 1, "no candidate in errors.csv has a score"),
        (["scores.csv", "--catalogue=scores.csv"], 1, "not an ATNF psrcat.db"),
        (["scores.csv", "--count=5001"], 2, "limit of 1 to 5000"),
    ],
)
def test_a_mistake_gives_one_line(arguments, status, message):
    write_candidates(numbered(1))
    Path("errors.csv").write_text("path,score\na.pfd,\n")
    (line,) = run("review", *arguments, status=status).stderr.splitlines()
    assert message in line and not os.path.exists("review.html")
