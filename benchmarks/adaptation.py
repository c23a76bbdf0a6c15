"""What fine-tuning on 100 random labels does to the default model's errors on candidates it never saw.

First on a simulated survey with unfamiliar interference and one pulsar in a hundred. Then on the real
development set, in folds that keep each pulsar's detections together.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from real_set import load_real_set
from sklearn.model_selection import StratifiedGroupKFold
from timing import parser_for, save_results
from unfamiliar_survey import write_npz_survey

import pulsar_jax

LABELS = 100


def random_rows(count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).choice(count, LABELS, replace=False)


def write_survey(directory: Path, seed: int = 11) -> tuple[list[Path], np.ndarray]:
    return write_npz_survey(directory / f"survey{seed}", seed, count=3000, pulsar_fraction=0.01)


def write_test_data(directory: Path) -> tuple[list[Path], np.ndarray]:
    """A tenth are pulsars, so that misses can be counted."""
    return write_npz_survey(directory / "test", seed=12, count=3000, pulsar_fraction=0.1)


def finetune(
    paths: Sequence[Path], labels: np.ndarray, chosen: np.ndarray, overrides: list[str]
) -> pulsar_jax.Model:
    """Through the command, with all but the chosen rows unlabelled."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "list.txt").write_text("".join(f"{path}\n" for path in paths))
        Path(directory, "labels.csv").write_text(
            "path,label\n" + "".join(f"{paths[i]},{labels[i]}\n" for i in chosen)
        )
        command = [
            sys.executable,
            "-m",
            "pulsar_jax.train",
            "--config=finetune",
            "--init=default",
            *overrides,
        ]
        start = time.perf_counter()
        result = subprocess.run(
            [*command, "--data=@list.txt", "--labels=labels.csv", "--workdir=run"],
            cwd=directory,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise SystemExit(result.stderr)
        verdict = result.stdout.splitlines()[-1]
        print(f"  {labels[chosen].sum()} pulsars labelled, {time.perf_counter() - start:.0f} s: {verdict}")
        return pulsar_jax.load_model(Path(directory, "run"))


def errors(title: str, labels: np.ndarray, scores: np.ndarray) -> dict[str, int]:
    wrong = (scores >= 0.5) != labels
    missed, false = int(wrong @ labels), int(wrong @ (1 - labels))
    print(
        f"{title}: missed {missed} of {labels.sum()}, passed {false} of {(1 - labels).sum()} others",
        flush=True,
    )
    return {"missed": missed, "false_positives": false}


def on_simulated(draws: int, overrides: list[str]) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as directory:
        survey, truth = write_survey(Path(directory))
        paths, labels = write_test_data(Path(directory))
        before = errors("simulated, default", labels, pulsar_jax.load_model().score(paths))
        after = []
        for seed in range(draws):
            model = finetune(survey, truth, random_rows(len(survey), seed), overrides)
            after.append(errors(f"simulated, draw {seed}", labels, model.score(paths)))
    return {"before": before, "after": after}


def on_real(folds: int, overrides: list[str]) -> dict[str, object]:
    real = load_real_set()
    paths, scores = np.array(real.paths), np.empty(len(real.labels))
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=0)
    for fold, (train, test) in enumerate(splitter.split(paths, real.labels, real.groups)):
        model = finetune(list(paths[train]), real.labels[train], random_rows(len(train), fold), overrides)
        scores[test] = model.score(paths[test])
    before = errors("development set, default", real.labels, pulsar_jax.load_model().score(paths))
    return {"before": before, "after": errors("development set, fine-tuned", real.labels, scores)}


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--draws", type=int, default=3, help="of the simulated survey's labels")
    parser.add_argument("--folds", type=int, default=3, help="of the real set, or 0 to leave it out")
    flags, overrides = parser.parse_known_args()  # the rest, such as --config.adapt.noise=0, go to train
    results = {"simulated": on_simulated(flags.draws, overrides)}
    if flags.folds:
        results["real"] = on_real(flags.folds, overrides)
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
