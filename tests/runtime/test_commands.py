"""What every command shares: its flags, and how it ends when it is stopped or cannot write."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from commands import command, read_rows, run, start, wait_until

import pulsar_jax
from pulsar_jax import InputError
from pulsar_jax.runtime.files import atomic_directory

KERAS_FILE = Path(__file__).parents[1] / "fixtures/freq_phase_discriminator.h5"


def linked(survey, directory, count):
    sources = sorted(survey.glob("*.pfd"))
    directory.mkdir()
    for number in range(count):
        (directory / f"{number}.pfd").symlink_to(sources[number % len(sources)])
    return directory


def test_flags_take_dashes_a_short_output_and_a_tilde(survey, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "list.txt").write_text(f"{survey}\ngone.pfd\n")
    run("score", "@~/list.txt", "--allow-errors", "-o", "~/a.csv")
    run("score", survey, "--output=~/b.csv")
    assert (len(read_rows(tmp_path / "a.csv")), len(read_rows(tmp_path / "b.csv"))) == (41, 40)
    as_arguments = run("evaluate", "~/a.csv", f"--labels={survey}/labels.csv", "~/b.csv").stdout
    assert as_arguments == run("evaluate", "--scores=~/a.csv", f"--labels={survey}/labels.csv").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", ".", "--catalog=x"], "no flag --catalog; did you mean --catalogue?"),
        (["score", ".", "--format=pic"], "did you mean pics?"),
        (["simulate", "--ouput=x", "--count=1"], "did you mean --output?"),
        (["evaluate", "--labels=x"], "name a file of scores"),
    ],
)
def test_a_near_miss_gets_a_suggestion(arguments, message):
    (line,) = run(*arguments, status=2).stderr.splitlines()
    assert message in line


def test_the_version_is_the_commands():
    printed = subprocess.check_output([sys.executable, "-m", "pulsar_jax", "--version"], text=True)
    assert printed.strip() == pulsar_jax.__version__


@pytest.mark.parametrize("launcher", ["script", "module"])
def test_nothing_in_the_working_directory_is_run(launcher, survey, tmp_path):
    directory = linked(survey, tmp_path / "theirs", 520)
    for name in ("random", "typing", "signal", "numpy", "loky", "multiprocessing", "tensorflow"):
        (directory / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'a').write('{name} ')")
    script = [Path(sys.executable).with_name("pulsar-jax"), "score"]
    subprocess.run([*(script if launcher == "script" else command("score")), "."], cwd=directory, check=True)
    assert not (tmp_path / "ran").exists(), (tmp_path / "ran").read_text()
    assert len(read_rows(directory / "scores.csv")) == 520


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("name", ["simulate", "extract", "import_keras"])
def test_a_stopped_command_can_be_run_again(name, stop, survey, tmp_path):
    inputs = {
        "simulate": ["--count=300"],
        "extract": [linked(survey, tmp_path / "in", 400), "--recipe=sgan"],
        "import_keras": [KERAS_FILE],
    }
    output = tmp_path / "out"
    process = start(name, *inputs[name], f"--output={output}")
    wait_until(lambda: any(output.glob(".*/contents/*")), process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    if stop == signal.SIGTERM:
        assert process.returncode == 143 and os.listdir(tmp_path) == ["in"]
    run(name, *inputs[name], f"--output={output}")
    assert not any(output.glob(".*"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["simulate", "extract"])
def test_a_full_disk_is_one_line_and_leaves_nothing(name, survey, tmp_path):
    inputs = ["--count=3"] if name == "simulate" else [survey, "--recipe=sgan"]
    limited = ["sh", "-c", 'ulimit -f 100 && exec "$@"', "sh"]
    result = subprocess.run(
        limited + command(name, *inputs, f"-o={tmp_path}/out"), capture_output=True, text=True
    )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and f"{tmp_path}/out" in line and "File too large" in line
    assert not os.listdir(tmp_path)


def test_a_directory_has_one_writer_and_keeps_its_place(tmp_path):
    inode = tmp_path.stat().st_ino
    with atomic_directory(tmp_path) as unfinished:
        (unfinished / "a").touch()
        with pytest.raises(InputError, match="another process"), atomic_directory(tmp_path):
            pass
    assert os.listdir(tmp_path) == ["a"] and tmp_path.stat().st_ino == inode
