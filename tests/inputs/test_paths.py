import contextlib
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from commands import read_rows, run
from fold_writers import pulsar, write_pfd

from pulsar_jax import CandidateError, InputError, read
from pulsar_jax.inputs.paths import find_candidates

NOBODY = 65534


@pytest.fixture(autouse=True)
def beam(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("beam")
    write_pfd(Path("beam/a.pfd"), pulsar())


@contextlib.contextmanager
def without_privilege():
    """Root may open anything."""
    user = os.geteuid()
    os.chmod(".", 0o755)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_broken_links_get_error_rows_and_cost_no_other_row():
    for link, target in (
        ("loop", "loop"),
        ("beam07", "/unmounted/beam07"),
        (".#notes", "ann"),
        ("raw.fil", "x"),
    ):
        os.symlink(target, f"beam/{link}")
    run("score", "beam", status=3)
    errors = {row["path"]: row["error"] for row in read_rows("scores.csv")}
    assert errors.keys() == {"beam/a.pfd", "beam/loop", "beam/beam07"} and not errors["beam/a.pfd"]
    assert errors["beam/beam07"].startswith("its link to /unmounted/beam07 cannot be followed: No such")
    assert "Too many levels" in errors["beam/loop"]


def test_what_is_forbidden_is_reported_and_costs_no_other_row():
    os.makedirs("private/beam")
    os.symlink("../private/beam", "beam/link")
    os.mkdir("beam/shut", 0)
    os.chmod("private", 0)
    with without_privilege():
        found = find_candidates(["beam"])
        assert found == ["beam/a.pfd", "beam/link", "beam/shut"]
        for path in found[1:]:
            with pytest.raises(CandidateError, match="Permission denied"):
                read(path)
    os.chmod("private", 0o700)


@pytest.mark.parametrize("extension", ["tar", "tar.gz", "tar.xz"])
def test_a_tarball_says_to_unpack_it(extension, caplog):
    os.mkdir("night")
    name = f"night/beam.{extension}"
    with tarfile.open(name, f"w:{extension[4:]}") as tarball:
        tarball.add("beam")
    with pytest.raises(CandidateError, match="unpack it"):
        read(name)
    with pytest.raises(InputError, match=f"no candidates in night; passed over {name}: unpack"):
        find_candidates(["night"])
    assert find_candidates(["."]) == ["./beam/a.pfd"]
    assert f"{name}: unpack" in caplog.text


def test_a_pulsarx_beam_is_scored_as_it_lies(data):
    shutil.copytree(data / "pipelines/pulsarx_beam", "pulsarx", copy_function=shutil.copyfile)
    os.chmod("pulsarx", 0o755)
    shutil.copyfile(data / "pipelines/plot.px", "pulsarx/plot.px")
    cards = ["SIMPLE  =                    T / a template has a card on each line", "BITPIX  = 8", "END"]
    for name in ("meerkat_fold.template", "fold_template"):
        Path("pulsarx", name).write_text("\n".join(cards))
    run("score", "pulsarx")
    rows = read_rows("scores.csv")
    table = next(Path("pulsarx").glob("*.cands"))
    optimised = np.loadtxt(table, usecols=(2, 6, 9))
    assert len(rows) == len(optimised) == 45
    for row, (dm, f0, f1) in zip(rows, optimised, strict=True):
        candidate = read(row["path"])
        assert candidate.dm == pytest.approx(dm, abs=1e-4)
        # The table's frequency is for one moment, near the middle.
        assert 1 / candidate.period_s == pytest.approx(f0, rel=1e-9, abs=abs(f1) * candidate.duration_s / 10)
    references = sorted((data / "searched/pulsarx/P350_01").glob("*.npz"))
    assert len(references) == 44
    for reference in references:
        profile = read(rows[int(reference.stem) - 1]["path"]).profile
        assert np.corrcoef(profile, np.load(reference)["time_phase"].sum(axis=0))[0, 1] > 0.999


def test_a_list_in_a_windows_encoding_is_named_as_the_cause(caplog):
    Path("beam/café.pfd").touch()
    Path("list.txt").write_bytes("beam/a.pfd\r\nbeam/café.pfd\r\n".encode("cp1252"))
    assert len(find_candidates(["@list.txt"])) == 2
    assert "list.txt" in caplog.text and "Windows encoding" in caplog.text
