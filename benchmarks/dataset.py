"""Times storing and loading a dataset of the SGAN paper's size, and measures training's memory on it.

The features are simulated ones with added noise, so that none is a copy. It needs 40 kB of temporary disk
for each candidate.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from helpers.subjects import simulated_views
from helpers.timing import parser_for, resident_bytes, save_results, seconds

from pulsar_jax.datasets.extracted import Records, write_dataset
from pulsar_jax.tables.labels import UNLABELLED
from pulsar_jax.training.workdir import Workdir

_BLOCK = 500
_LABELLED_SHARE = 0.2
_TRAINING_S = 30


def blocks(count: int) -> Iterator[Records]:
    views, rng = simulated_views("sgan", _BLOCK), np.random.default_rng(0)
    for start in range(0, count, _BLOCK):
        noisy = {name: values + rng.random(values.shape, np.float32) for name, values in views.items()}
        rows = range(start, min(count, start + _BLOCK))
        labels = [row % 2 if row < _LABELLED_SHARE * count else UNLABELLED for row in rows]
        yield Records.unlabelled(list(map(str, rows)), noisy)._replace(labels=labels)


def train_briefly(dataset: Path, workdir: Workdir, config: str) -> dict[str, float]:
    command = [sys.executable, "-m", "pulsar_jax.train", f"--config={config}", f"--data={dataset}"]
    start, peak, times = time.perf_counter(), 0, {}
    with psutil.Popen([*command, f"--workdir={workdir.path}"], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak, now = max(peak, resident_bytes(process)), time.perf_counter() - start
            if (workdir.path / "run.json").exists():
                times.setdefault("loaded_s", now)
            if workdir.latest_step():
                times.setdefault("first_checkpoint_s", now)
            if now > times.get("first_checkpoint_s", now) + _TRAINING_S and "stopped_s" not in times:
                times["stopped_s"] = now
                process.send_signal(signal.SIGINT)
            time.sleep(0.1)
    if not workdir.latest_step():
        raise SystemExit("train failed")
    counts = json.loads((workdir.path / "run.json").read_text())["data"]["counts"]
    return times | counts | {"steps": workdir.latest_step(), "peak_megabytes": peak / 1e6}


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--count", type=int, default=316_000)
    parser.add_argument("--config", default="sgan_full")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        dataset = Path(directory, "dataset")
        results = {
            "written_s": seconds(lambda: write_dataset(blocks(flags.count), flags.count, "sgan", dataset))
        }
        results |= train_briefly(dataset, Workdir(Path(directory, "run")), flags.config)
    print(*(f"{name:<20}{value:>10,.0f}" for name, value in results.items()), sep="\n")
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
