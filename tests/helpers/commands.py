"""Runs the product as its users do."""

import contextlib
import csv
import importlib
import io
import os
import subprocess
import sys
import tempfile
import time

from pulsar_jax.runtime import cli


def command(name, *arguments):
    return [sys.executable, "-m", f"pulsar_jax.{name}", *map(str, arguments)]


def run(name, *arguments, status=0, cwd="."):
    """In this process, which saves importing JAX again."""
    module = importlib.import_module(f"pulsar_jax.{name}")
    with (
        tempfile.TemporaryFile("w+", errors="surrogateescape") as stdout,
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(io.StringIO()) as stderr,
        contextlib.chdir(cwd),
    ):
        try:
            returncode = cli.execute(module.main, module.parse(list(map(str, arguments))))
        except SystemExit as stop:
            returncode = stop.code
        stdout.seek(0)
        result = subprocess.CompletedProcess(arguments, returncode, stdout.read(), stderr.getvalue())
    return _checked(result, status)


def run_process(name, *arguments, status=0, env=None, **options):
    """For what depends on a process's environment, its streams or its start."""
    result = subprocess.run(
        command(name, *arguments),
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=600,
        **options,
    )
    return _checked(result, status)


def _checked(result, status):
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def start(name, *arguments, env=None):
    return subprocess.Popen(
        command(name, *arguments), env=os.environ | (env or {}), stderr=subprocess.PIPE, text=True
    )


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "the command ended first"
        time.sleep(0.005)


def cpu_devices(count):
    return {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(count)}


def read_rows(path):
    with open(path, newline="", encoding="utf-8", errors="surrogateescape") as file:
        return list(csv.DictReader(file))
