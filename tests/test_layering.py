"""Data flows one way, and importing the package changes nothing in its process."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import pulsar_jax
from pulsar_jax.runtime.workers import map_in_order

PACKAGE = Path(pulsar_jax.__file__).parent
# Each imports only from those before it. docs/architecture.md has the same list.
STAGES = [
    *("errors", "candidate", "dispersion", "runtime", "formats", "simulation", "features", "matching"),
    *("inputs", "tables", "datasets", "networks", "model", "scoring", "evaluation", "reviewing"),
    *("shortlisting", "recovery", "configs", "training"),
]
COMMANDS = [
    *("completeness", "evaluate", "extract", "import_keras", "merge", "review"),
    *("score", "shortlist", "simulate", "train"),
]
# The one exception: `Candidate.plot` imports its figure when it is called.
LATER_STAGES_ALLOWED = {"candidate": {"shortlisting"}}


def stages_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("pulsar_jax."))


def in_a_new_process(code):
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_imports_only_from_earlier_ones(stage):
    allowed = set(STAGES[: STAGES.index(stage) + 1]) | LATER_STAGES_ALLOWED.get(stage, set())
    paths = [*PACKAGE.glob(f"{stage}.py"), *PACKAGE.glob(f"{stage}/**/*.py")]
    assert paths
    for path in paths:
        assert set(stages_imported_by(path)) <= allowed, path


def test_the_root_holds_only_stages_and_commands():
    found = {path.stem for path in PACKAGE.iterdir() if not path.name.startswith(("__", "."))}
    assert found == {*STAGES, *COMMANDS, "weights"}


def test_reading_needs_no_jax():
    in_a_new_process(
        "import sys, pulsar_jax.tables.reading, pulsar_jax.simulation; assert 'jax' not in sys.modules"
    )


def test_importing_tunes_no_memory():
    in_a_new_process(
        "import pkgutil, tracemalloc, numpy, pulsar_jax\n"
        "from pulsar_jax.runtime import memory\n"
        "memory.keep_small_blocks = memory.keep_all_blocks = None\n"
        "tracemalloc.start()\n"
        "pulsar_jax.read\n"
        "assert tracemalloc.get_traced_memory()[1] < 2**24\n"
        "tracemalloc.stop()\n"
        "for module in pkgutil.walk_packages(pulsar_jax.__path__, 'pulsar_jax.'): __import__(module.name)"
    )


def test_the_blas_limit_holds_only_while_a_task_runs():
    def threads(_=None):
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2, user_api="blas"):
        outside = threads()
        for inside in map_in_order(threads, range(2), parallel=False):
            assert inside == {1} and threads() == outside
