"""Side-by-side timing, and results as JSON with the hardware and versions behind them."""

import argparse
import dataclasses
import importlib.metadata
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pulsar_jax.runtime.files import write_json
from pulsar_jax.runtime.workers import usable_cores

_ENOUGH_S = 4
_LIBRARIES = ("pulsar_jax", "jax", "flax", "numpy", "keras", "tensorflow", "onnxruntime", "torch")


@dataclasses.dataclass(frozen=True)
class Timing:
    """Seconds. The first call, which includes any compilation, is kept apart."""

    first_call: float
    median: float
    fastest: float
    slowest: float

    @property
    def spread(self) -> float:
        return (self.slowest - self.fastest) / self.median

    @property
    def warm_up(self) -> float:
        return max(0, self.first_call - self.median)

    def describe(self, items: int) -> str:
        return f"{items / self.median:9,.0f}/s ({items / self.slowest:,.0f} to {items / self.fastest:,.0f})"


def seconds(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def time_side_by_side(
    functions: Mapping[str, Callable[[], object]], repeats: int = 0, pause_s: float = 0
) -> dict[str, Timing]:
    """Takes turns, so that a slow spell of the machine falls on all. Each function waits for its result.

    Without `repeats`, there are as many as fit a few seconds. A pause before each turn lets the last
    runtime's threads stop spinning.
    """

    def one_round() -> dict[str, float]:
        times = {}
        for name, function in functions.items():
            time.sleep(pause_s)
            times[name] = seconds(function)
        return times

    rounds = [one_round(), one_round()]
    round_s = sum(rounds[-1].values()) + pause_s * len(functions)
    repeats = repeats or min(100, max(3, int(_ENOUGH_S / round_s)))
    rounds += [one_round() for _ in range(repeats - 1)]
    timings = {}
    for name in functions:
        first, *times = (each[name] for each in rounds)
        timings[name] = Timing(first, statistics.median(times), min(times), max(times))
    return timings


def resident_bytes(process: Any) -> int:
    """Of a psutil process and its workers, so shared pages count twice."""
    import psutil

    try:
        return sum(each.memory_info().rss for each in (process, *process.children()))
    except psutil.NoSuchProcess:
        return 0


def parser_for(script: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    default = Path("runs", "benchmarks", f"{Path(script).stem}.json")
    parser.add_argument("--output", type=Path, default=default, help=f"default: {default}")
    return parser


def save_results(path: Path, results: Any) -> None:
    import jax

    installed = {
        each.name.lower().replace("-", "_"): each.version for each in importlib.metadata.distributions()
    }
    machine = {
        "cpu": _cpu_name(),
        "cores": usable_cores(),
        "devices": [device.device_kind for device in jax.devices()],
        "python": platform.python_version(),
        "versions": {name: installed[name] for name in _LIBRARIES if name in installed},
    }
    write_json(path, {"machine": machine, "results": results})
    print(f"\n{machine}\nwrote {path}")


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine()
    )
