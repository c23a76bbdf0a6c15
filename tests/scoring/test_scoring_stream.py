"""`score` on enough files to use workers: shards, kills and failures."""

import os
import shutil
import subprocess

import psutil
import pytest
from commands import command, read_rows, run, start, wait_until

from pulsar_jax.model.metadata import find_model
from pulsar_jax.runtime.workers import usable_cores

COUNT = 2000


@pytest.fixture
def many(survey, tmp_path):
    sources = sorted(survey.glob("*.pfd"))
    (tmp_path / "in").mkdir()
    for number in range(COUNT):
        (tmp_path / f"in/{number:04d}.pfd").symlink_to(sources[number % len(sources)])
    return tmp_path / "in"


def start_and_wait_for_rows(arguments, output):
    process, journal = start("score", *arguments), output.with_name(f"{output.name}.partial")
    wait_until(lambda: journal.exists() and journal.read_bytes().count(b"\n") >= 2, process)
    return process, journal


def test_a_killed_run_carries_on_and_reuses_only_what_is_unchanged(many, survey, tmp_path):
    output = tmp_path / "scores.csv"
    arguments = [many, f"--output={output}"]
    process, journal = start_and_wait_for_rows(arguments, output)
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.communicate()
    assert not output.exists()
    alive = psutil.wait_procs(workers, timeout=1)[1]
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)

    with open(journal, "ab") as file:
        file.write(b"0123 torn by the ki")
    interrupted = journal.read_bytes()
    (many / "0001.pfd").unlink()
    shutil.copy(sorted(survey.glob("*.pfd"))[5], many / "0001.pfd")
    assert "resuming" in run("score", *arguments).stderr
    assert not journal.exists()
    assert output.read_text() == run("score", many, "--output=-").stdout
    rows = read_rows(output)
    assert len(rows) == COUNT and rows[1]["dm"] == rows[5]["dm"]

    other = shutil.copytree(find_model("default")[0], tmp_path / "other")
    (other / "model.json").write_text((other / "model.json").read_text().replace('"pulsar_jax",', '"other",'))
    journal.write_bytes(interrupted)
    assert "resuming" not in run("score", many, f"--model={other}", f"--output={output}").stderr


@pytest.mark.skipif(usable_cores() < 2, reason="one core runs no workers")
def test_a_dead_worker_is_a_clear_failure(many, tmp_path):
    process = start("score", many, f"--output={tmp_path}/scores.csv")

    def workers():
        return [
            child for child in psutil.Process(process.pid).children() if "LokyProcess" in str(child.cmdline())
        ]

    wait_until(workers, process)
    workers()[0].kill()
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and "a worker process died" in errors and "Traceback" not in errors
    assert not (tmp_path / "scores.csv").exists()


def test_a_full_disk_is_a_clear_failure_and_keeps_the_old_result(many, tmp_path, monkeypatch):
    output = tmp_path / "scores.csv"
    output.write_text("path,score\n")
    monkeypatch.setenv("JAX_ENABLE_COMPILATION_CACHE", "false")
    limited = ["sh", "-c", 'ulimit -f 100 && exec "$@"', "sh"]
    score = command("score", many, f"--output={output}")
    result = subprocess.run(limited + score, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert "scores.csv.partial: File too large" in result.stderr
    assert output.read_text() == "path,score\n"


def test_two_runs_cannot_share_an_output(many, tmp_path):
    arguments = [many, f"--output={tmp_path}/scores.csv"]
    process, _ = start_and_wait_for_rows(arguments, tmp_path / "scores.csv")
    psutil.Process(process.pid).suspend()
    try:
        assert "being written by another process" in run("score", *arguments, status=1).stderr
    finally:
        process.kill()
        process.communicate()


def test_shards_have_no_overlap_and_no_gap(survey, tmp_path):
    for index in range(3):
        run("score", survey, f"--shard={index}/3", cwd=tmp_path)
    paths = [row["path"] for name in os.listdir(tmp_path) for row in read_rows(tmp_path / name)]
    assert sorted(paths) == sorted(map(str, survey.glob("*.pfd")))
