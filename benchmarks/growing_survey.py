"""Times `merge`, `score --update` and `score_table`, each on a small and a large input.

    python benchmarks/growing_survey.py --catalogue=psrcat.db

The rows to merge are made up: four shards of beams with 200 candidates each, a tenth of them at the mains.
The files to score are simulated, and linked to many times.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from helpers.timing import parser_for, save_results

from pulsar_jax.runtime.files import TEXT
from pulsar_jax.tables.layouts import write_scores
from pulsar_jax.tables.scores import Scores, probability

SHARDS = 4
PER_BEAM = 200
DISTINCT_FILES = 100


def run_python(*arguments: object, directory: Path) -> dict[str, float]:
    """The peak memory is that of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], cwd=directory, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{process.args} failed")
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "cpu_s": usage.ru_utime + usage.ru_stime, "peak_gb": usage.ru_maxrss / 1e6}


def made_up_shard(index: int, rows: int) -> Scores:
    rng = np.random.default_rng(index)
    beam, number = np.divmod(np.arange(index, rows, SHARDS), PER_BEAM)
    size = len(beam)
    sky = np.random.default_rng(0).uniform((0, -60), (360, 30), (beam[-1] // 400 + 1, 2))[beam // 400]
    is_mains = rng.random(size) < 0.1
    logit = rng.normal(-8, 3, size)
    return Scores.of(
        path=[
            f"survey/{each // 400:05d}/J0000-00_60101.25_cfbf{each % 400:05d}_{at + 1:05d}.ar"
            for each, at in zip(beam.tolist(), number.tolist(), strict=True)
        ],
        score=probability(logit),
        logit=logit,
        period_ms=np.where(is_mains, rng.normal(20, 0.002, size), 10 ** rng.uniform(0, 3.7, size)),
        dm=np.where(is_mains, rng.uniform(0, 2, size), rng.uniform(2, 1000, size)),
        snr=rng.uniform(5, 12, size),
        duty_cycle=rng.uniform(0, 0.5, size),
        ra_deg=sky[:, 0],
        dec_deg=sky[:, 1],
        model=["pulsar_jax-0123456789abcdef"] * size,
        beam=np.array([f"cfbf{each:05d}" for each in range(400)], object)[beam % 400],
        candidate_id=number + 1,
        acceleration_m_s2=rng.normal(0, 20, size),
        file_stamp=rng.integers(2**48, size=size),
    )


def write_shards(rows: int, directory: Path) -> None:
    for index in range(SHARDS):
        with open(directory / f"{index}.csv", "w", **TEXT) as file:
            write_scores(made_up_shard(index, rows), file)


def time_merge(rows: int, catalogue: Path | None, directory: Path) -> dict[str, dict[str, float]]:
    # Apart, since a child's peak memory starts from its parent's.
    run_python(Path(__file__).resolve(), f"--write_shards={rows}", directory=directory)
    merge = ["-m", "pulsar_jax.merge", *(f"{index}.csv" for index in range(SHARDS)), "--output=all.csv"]
    results = {"merge": run_python(*merge, directory=directory)}
    if catalogue:
        flag = f"--catalogue={catalogue.resolve()}"
        results["merge --catalogue"] = run_python(*merge, flag, directory=directory)
    return results


def time_scoring(files: int, directory: Path) -> dict[str, dict[str, float]]:
    run_python("-m", "pulsar_jax.simulate", "--output=made", f"--count={DISTINCT_FILES}", directory=directory)
    sources = sorted(directory.glob("made/*.pfd"))

    def add_night(name: str, count: int) -> None:
        (directory / "survey" / name).mkdir(parents=True)
        for number in range(count):
            (directory / "survey" / name / f"{number}.pfd").symlink_to(sources[number % len(sources)])

    add_night("first", files)
    score = ["-m", "pulsar_jax.score", "survey"]
    run_python("-m", "pulsar_jax.score", "made", directory=directory)  # fills the compilation cache
    results = {"score": run_python(*score, directory=directory)}
    notebook = "import pulsar_jax; pulsar_jax.score_table('survey')"
    results["score_table"] = run_python("-c", notebook, directory=directory)
    results["--update, nothing new"] = run_python(*score, "--update", directory=directory)
    add_night("second", files // 100)
    results["--update, 1% new"] = run_python(*score, "--update", directory=directory)
    return results


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[10_000, 10_000_000], help="to merge")
    parser.add_argument("--files", type=int, nargs="*", default=[200, 50_000], help="to score")
    parser.add_argument("--catalogue", type=Path, help="also merge with this psrcat.db")
    parser.add_argument("--write_shards", type=int, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.write_shards:
        return write_shards(flags.write_shards, Path())

    results = {}
    for size, unit in [
        *((rows, "rows") for rows in flags.rows),
        *((files, "files") for files in flags.files),
    ]:
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            timed = (
                time_merge(size, flags.catalogue, directory)
                if unit == "rows"
                else time_scoring(size, directory)
            )
        for task, cost in timed.items():
            print(
                f"{size:>12,} {unit:<6}{task:<24}{cost['seconds']:7.1f} s"
                f"{cost['cpu_s']:7.1f} s of CPU{cost['peak_gb']:6.2f} GB"
            )
        results[f"{size} {unit}"] = timed
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
