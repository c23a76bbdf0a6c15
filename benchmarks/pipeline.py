"""Times file to features for each format, and the whole `score` command with its peak memory.

Files are real ones under $PULSAR_JAX_DATA when it is set, and simulated .pfd files otherwise. They are
in the page cache, so this times the computing and not a disk.
"""

import dataclasses
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from helpers.timing import parser_for, resident_bytes, save_results, time_side_by_side
from threadpoolctl import threadpool_limits

import pulsar_jax
from pulsar_jax.features import RECIPE_NAMES
from pulsar_jax.inputs.loading import in_blocks, load_blocks
from pulsar_jax.simulation.files import write_survey

_REAL_FILES = {
    "pfd": "real/*/*.pfd",
    "PSRFITS": "formats/psrfits/prepfold*",
    "PSRFITS, 768 channels": "formats/psrfits/J1827*",
    "TIMER": "formats/timer/*",
    "phcx": "real/*/*.phcx",
    "phcx.gz": "real/*/*.phcx.gz",
    "npz": "real/*/0*.npz",
}


def load_all(paths: list[Path], recipe: str | None) -> None:
    """In blocks, as `score`, `extract` and `train` do."""
    if recipe:
        list(load_blocks(in_blocks(list(map(str, paths))), recipe))
    else:
        for path in paths:
            pulsar_jax.read(path)


def load_singly(paths: list[Path]) -> None:
    for path in paths:
        pulsar_jax.extract_features(pulsar_jax.read(path), "weighted")


def time_formats(files: dict[str, list[Path]]) -> dict[str, object]:
    stages = {"read": None, **{f"+ {recipe}": recipe for recipe in RECIPE_NAMES}}
    print(f"{'ms a file, one core':<24}{'MB':>6}" + "".join(f"{stage:>12}" for stage in (*stages, "singly")))
    results = {}
    for name, paths in files.items():
        paths = paths * max(1, 30 // len(paths))
        with threadpool_limits(1):
            calls = {stage: functools.partial(load_all, paths, recipe) for stage, recipe in stages.items()}
            timings = time_side_by_side(calls | {"singly": functools.partial(load_singly, paths)}, repeats=5)
        megabytes = sum(path.stat().st_size for path in paths) / len(paths) / 1e6
        print(
            f"{name:<24}{megabytes:6.2f}"
            + "".join(f"{1e3 * t.median / len(paths):12.2f}" for t in timings.values())
        )
        results[name] = {
            "files": len(paths),
            **{stage: dataclasses.asdict(t) for stage, t in timings.items()},
        }
    return results


def time_command(sources: list[Path], count: int, model: str, scratch: Path) -> dict[str, float]:
    directory = scratch / str(count)
    if not directory.exists():
        directory.mkdir()
        for number in range(count):
            (directory / f"{number}.pfd").symlink_to(sources[number % len(sources)])
    command = [sys.executable, "-m", "pulsar_jax.score", directory, f"--model={model}"]
    start, peak = time.perf_counter(), 0
    with psutil.Popen([*command, f"--output={scratch}/scores.csv"], stderr=subprocess.DEVNULL) as process:
        while True:
            try:
                if process.wait(timeout=0.25):
                    raise SystemExit(f"score failed on {directory}")
                break
            except psutil.TimeoutExpired:
                peak = max(peak, resident_bytes(process))
    return {"files": count, "seconds": time.perf_counter() - start, "peak_megabytes": peak / 1e6}


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--counts", type=int, nargs="*", default=[1, 1, 1, 1000, 10_000, 100_000])
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        if data := os.environ.get("PULSAR_JAX_DATA"):
            files = {
                name: sorted(Path(data).resolve().glob(pattern)) for name, pattern in _REAL_FILES.items()
            }
        else:
            write_survey(scratch / "survey", 70, seed=0, pulsar_fraction=0.5)
            files = {"pfd": sorted(scratch.glob("survey/*.pfd"))}
        formats, runs = time_formats(files), []
        time_command(files["pfd"], 1, flags.model, scratch)  # fills the compilation cache
        for count in flags.counts:
            runs.append(run := time_command(files["pfd"], count, flags.model, scratch))
            print(
                "score on {files:,} files: {seconds:.2f} s, {peak_megabytes:.0f} MB,".format(**run), end=" "
            )
            print(f"{count / run['seconds']:,.0f} a second")
    save_results(flags.output, {"formats": formats, "score": runs})


if __name__ == "__main__":
    main()
