"""Checks the `completeness` command against the pulsars that a search really found, and times it.

The candidates are $PULSAR_JAX_DATA/searched: real search software on simulated data. Intervals resample
pulsars for those that are there, and hosts for those that are injected.
"""

import dataclasses
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from helpers.real_set import load_real_set, read_rows
from helpers.timing import parser_for, save_results, time_side_by_side

from pulsar_jax.recovery.rates import share_of

_SNR_EDGES = (4.5, 6, 8, 10, 15, 20, 100)
_WIDE = 0.3  # duty cycle


@dataclasses.dataclass(frozen=True)
class Pulsars:
    snr: np.ndarray
    found: np.ndarray
    groups: np.ndarray

    def only(self, chosen: np.ndarray) -> "Pulsars":
        return Pulsars(self.snr[chosen], self.found[chosen], self.groups[chosen])

    def recall(self, low: float, high: float) -> dict[str, float] | None:
        inside = (self.snr >= low) & (self.snr < high)
        if not inside.any():
            return None
        ends = share_of(self.found[inside], self.groups[inside])
        return {"count": int(inside.sum()), **dict(zip(("recall", "low", "high"), ends, strict=True))}


def command(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "pulsar_jax", *map(str, arguments)], check=True, capture_output=True
    )


def column(rows: list[dict[str, str]], name: str) -> np.ndarray:
    return np.array([float(row[name]) for row in rows])


def compare(there: Pulsars, injected: Pulsars) -> list[dict[str, object]]:
    results = []
    for low, high in itertools.pairwise(_SNR_EDGES):
        real, predicted = there.recall(low, high), injected.recall(low, high)
        if real and predicted:
            cells = (
                "{recall:.2f} ({low:.2f} to {high:.2f}) of {count:<5}".format(**each)
                for each in (real, predicted)
            )
            print(f"{low:>6} to {high:<5}", *cells, f"{predicted['recall'] - real['recall']:+.2f}")
            results.append({"snr": (low, high), "there": real, "injected": predicted})
    return results


def check_folder(
    folder: Path, truth: dict[str, dict[str, str]], model: str, scratch: Path
) -> dict[str, object]:
    """`truth` holds each pulsar's row of labels.csv, by its whole path."""
    command("score", folder, f"--model={model}", f"--output={scratch / 'scores.csv'}")
    command("completeness", folder, f"--model={model}", f"--output={scratch}")
    scores = [row for row in read_rows(scratch / "scores.csv") if row["path"] in truth]
    labels = [truth[row["path"]] for row in scores]
    injections = read_rows(scratch / "injections.csv")
    pulsars = np.array([row["pulsar"] for row in labels])
    hosts = np.array([row["host"] for row in injections])
    there = Pulsars(column(labels, "snr_in_fold"), column(scores, "score") >= 0.5, pulsars)
    injected = Pulsars(column(injections, "snr"), column(injections, "score") >= 0.5, hosts)
    wide_there, wide_injected = (column(rows, "duty_cycle") > _WIDE for rows in (scores, injections))
    pairs = {
        "true S/N": (there, injected),
        "measured S/N": (
            dataclasses.replace(there, snr=column(scores, "snr")),
            dataclasses.replace(injected, snr=column(injections, "measured_snr")),
        ),
        "true S/N, narrow pulses": (there.only(~wide_there), injected.only(~wide_injected)),
        "true S/N, wide pulses": (there.only(wide_there), injected.only(wide_injected)),
    }
    results: dict[str, object] = {}
    for name, pair in pairs.items():
        print(f"\n{folder.name}, by {name}: recall of those there, and of those injected (simulated)")
        results[name] = compare(*pair)
    return results


def time_command(folder: Path, model: str, scratch: Path) -> dict[str, object]:
    common = (folder, f"--model={model}")
    timings = time_side_by_side(
        {
            "score": lambda: command("score", *common, f"--output={scratch / 'scores.csv'}"),
            "completeness": lambda: command("completeness", *common, f"--output={scratch}"),
        },
        repeats=2,
    )
    for name, timing in timings.items():
        print(f"{name} on {folder.name}: {timing.median:.1f} s")
    return {name: dataclasses.asdict(timing) for name, timing in timings.items()}


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--model", default="default")
    parser.add_argument("--only", choices=("recall", "timing"))
    flags = parser.parse_args()
    searched = load_real_set("searched")
    root = searched.root / searched.folder
    truth = {str(root / row["path"]): row for row in searched.rows if row["label"] == "1"}
    results: dict[str, object] = {}
    with tempfile.TemporaryDirectory() as scratch:
        if flags.only != "timing":
            for folder in (root, *sorted(filter(Path.is_dir, root.iterdir()))):
                results[folder.name] = check_folder(folder, truth, flags.model, Path(scratch))
        if flags.only != "recall":
            results["timing"] = time_command(root, flags.model, Path(scratch))
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
