import gc
import os
from pathlib import Path

import pytest
from commands import run

from pulsar_jax.runtime import memory


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Some tests log file names that are not UTF-8, which a parallel run cannot send back as they are."""
    report = yield
    report.sections = [(title, text.encode(errors="replace").decode()) for title, text in report.sections]
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real candidates and expected values."""
    if not os.environ.get("PULSAR_JAX_DATA"):
        pytest.skip("PULSAR_JAX_DATA does not point at the real data")
    return Path(os.environ["PULSAR_JAX_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _as_in_a_command(tmp_path_factory):
    """With a compilation cache of the tests' own, which the workers of a parallel run share."""
    base = tmp_path_factory.getbasetemp()
    os.environ["XDG_CACHE_HOME"] = str(
        (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    )
    gc.set_threshold(100_000)
    memory.keep_small_blocks()  # or its one large block would count against the first test to measure memory


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """Forty simulated .pfd files and their labels. Tests must not change it."""
    directory = tmp_path_factory.mktemp("survey")
    run("simulate", f"--output={directory}", "--count=40", "--seed=3")
    return directory


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """A finished workdir of the smoke config. Tests must not change it."""
    directory = tmp_path_factory.mktemp("smoke")
    run("train", "--config=configs/smoke.py", f"--workdir={directory}")
    return directory
