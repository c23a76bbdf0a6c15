"""Times every model from views to logits, on whatever device is present, beside other runtimes.

The SGAN paper's "5.22 ms using a batch size of 20,000" is for each candidate: its 58 hours for 40 million
come to the same. A whole batch took it 104 s.
"""

import argparse
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from helpers.bounds import h100_bound
from helpers.subjects import configure, simulated_views, untrained_model
from helpers.timing import parser_for, save_results, time_side_by_side
from peers import scorers

from pulsar_jax import Model, load_model
from pulsar_jax.features import Batch
from pulsar_jax.runtime import devices

_CONFIGS = {"SGAN": "sgan_full", "H-CCNN": "h_ccnn", "V-CCNN": "v_ccnn"}
_SURVEY = 40_000_000
_PAPER_S = 5.22e-3
_PAPER_BATCH = 20_000


def parse() -> argparse.Namespace:
    parser, cpu = parser_for(__file__, __doc__), devices.on_cpu()
    models = ["default", *_CONFIGS]
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--batches", nargs="*", type=int, default=[1, 256, 20_000])
    parser.add_argument("--dtypes", nargs="+", default=["float32"] if cpu else ["float32", "bfloat16"])
    usual = ["Keras", "ONNX Runtime"] if cpu else ["PyTorch"]
    parser.add_argument("--peers", nargs="*", choices=scorers.MODULES, default=usual)
    parser.add_argument("--count", type=int, default=512 if cpu else 20_000, help="candidates, beside peers")
    parser.add_argument("--on_device", action="store_true", default=not cpu, help="as well as with transfer")
    return parser.parse_args()


def our_calls(model: Model, views: Batch, on_device: bool) -> dict[str, Callable[[], np.ndarray]]:
    if not on_device:
        return {"": functools.partial(model.logits, views)}
    placed = jax.block_until_ready(jax.device_put(views))
    return {
        "": lambda: np.asarray(model.logits_on_device(placed)),
        ", with transfer": functools.partial(model.logits, views),
    }


def time_batches(name: str, model: Model, flags: argparse.Namespace) -> dict[str, Any]:
    results = {}
    for size in flags.batches:
        calls = our_calls(model, simulated_views(model.recipe, size), flags.on_device)
        for suffix, timing in time_side_by_side(calls).items():
            each = timing.median / size
            print(
                f"{name + suffix:<32}{size:>7,}{1e3 * timing.median:>12,.2f}"
                f"{timing.spread:>8.0%}{1e3 * each:>14.5f}"
                f"{each * _SURVEY / 3600:>15.3f}{_PAPER_S / each:>12,.1f}x{timing.warm_up:>11.1f}"
            )
            results[f"batch {size}{suffix}"] = dataclasses.asdict(timing)
    return results


def time_peers(name: str, model: Model, dtype: str, count: int, flags: argparse.Namespace) -> dict[str, Any]:
    views = simulated_views(model.recipe, count)
    calls = {name: our_calls(model, views, flags.on_device)[""]}
    # Agreement is judged against the logits' spread, which one candidate lacks.
    sample = simulated_views(model.recipe, max(count, 16))
    ours = model.logits(sample)
    differences = {name: 0.0}
    for runtime in flags.peers:
        peer = scorers.build(runtime, model, dtype)
        size = peer.best_batch(views) if count > 1 else 1
        label, exact = f"  {runtime}, batch {size}", devices.on_cpu() and dtype == "float32"
        calls[label] = peer.call(views, size)
        theirs = peer.call(sample, size)()
        differences[label] = scorers.require_agreement(runtime, theirs, ours, exact)
    timings = time_side_by_side(calls, pause_s=0.3)
    for label, timing in timings.items():
        ratio = f"{timing.median / timings[name].median:6.2f}x{differences[label]:>14.0e}" * (label != name)
        print(f"{label:<32}{timing.describe(count):<36}{ratio}")
    return {
        label.strip(): dataclasses.asdict(timing) | {"candidates": count, "difference": differences[label]}
        for label, timing in timings.items()
    }


def print_bounds(label: str, model: Model) -> dict[str, Any]:
    bounds = {dtype: h100_bound(model, dtype, _PAPER_BATCH) for dtype in ("float32", "bfloat16")}
    for dtype, bound in bounds.items():
        print(
            f"{label + ' ' + dtype:<32}{bound.flops / 1e9:>10,.1f}{bound.least_bytes / 1e9:>12,.2f}"
            f"{bound.unfused_bytes / 1e9:>14,.1f}{1e3 * bound.least_s:>16,.2f}"
        )
    return {dtype: dataclasses.asdict(bound) for dtype, bound in bounds.items()}


def main() -> None:
    configure(training=False)
    flags, models = parse(), {}
    for dtype in flags.dtypes:
        for name in flags.models:
            model = untrained_model(_CONFIGS[name], dtype) if name in _CONFIGS else load_model(name, dtype)
            models[f"{name} {dtype}"] = name, model, dtype
    print(f"{'':<32}{'batch':>7}{'ms a batch':>12}{'spread':>8}{'ms each':>14}{'h, 40 million':>15}", end="")
    print(f"{'the paper':>13}{'compile, s':>11}")
    print(f"{'SGAN paper, on a P100':<32}{20_000:>7,}{2e7 * _PAPER_S:>12,.0f}{1e3 * _PAPER_S:>22}", end="")
    print(f"{_PAPER_S * _SURVEY / 3600:>15.0f}")
    results = {label: time_batches(label, model, flags) for label, (_, model, _) in models.items()}
    print(f"\n{'a batch of 20,000':<32}{'GFLOP':>10}{'least GB':>12}{'unfused GB':>14}{'H100 bound, ms':>16}")
    by_name = {name: model for name, model, _ in models.values()}
    results["bounds, not measured"] = {name: print_bounds(name, model) for name, model in by_name.items()}
    flags.peers = scorers.installed(flags.peers)
    print(f"\n{'':<32}{'candidates a second (range)':<35}our lead    difference")
    for label, (name, model, dtype) in models.items():
        if flags.peers and name in _CONFIGS:
            results[label]["beside peers"] = time_peers(label, model, dtype, flags.count, flags)
            results[label]["one, beside peers"] = time_peers(f"{label}, one", model, dtype, 1, flags)
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
