"""Runs the product as its users do."""

import csv
import os
import subprocess
import sys
import time


def command(name, *arguments):
    return [sys.executable, "-m", f"pulsar_jax.{name}", *map(str, arguments)]


def run(name, *arguments, status=0, env=None, **options):
    result = subprocess.run(
        command(name, *arguments),
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=600,
        **options,
    )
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
