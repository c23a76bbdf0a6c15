"""What fine-tuning on 100 labels does to the default model's errors on candidates it never saw.

First on a simulated survey with unfamiliar interference and one pulsar in a hundred, with labels that
are random or are those that `review` picks. Then on the real development set, with random labels, in folds
that keep each pulsar's detections together.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from helpers.real_set import load_real_set
from helpers.timing import parser_for, save_results
from helpers.unfamiliar_survey import write_npz_survey
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedGroupKFold

import pulsar_jax
from pulsar_jax.reviewing.picking import PICKS
from pulsar_jax.tables.reading import read_scores

LABELS = 100


def random_rows(count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).choice(count, LABELS, replace=False)


def picked_rows(survey: list[Path], pick: str, seed: int) -> np.ndarray:
    if pick == "random":
        return random_rows(len(survey), seed)
    output = survey[0].with_name("scores.csv")
    subprocess.run([sys.executable, "-m", "pulsar_jax.score", *survey, f"--output={output}"], check=True)
    return PICKS[pick](read_scores([str(output)]), np.arange(len(survey)), LABELS).rows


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


def errors(title: str, labels: np.ndarray, scores: np.ndarray) -> dict[str, object]:
    wrong = (scores >= 0.5) != labels
    missed, false = int(wrong @ labels), int(wrong @ (1 - labels))
    precision = average_precision_score(labels, scores)
    print(
        f"{title}: missed {missed} of {labels.sum()}, passed {false} of {(1 - labels).sum()} others", end=""
    )
    print(f"; average precision {precision:.3f}", flush=True)
    return {"title": title, "missed": missed, "false_positives": false, "average_precision": precision}


def on_simulated(seeds: list[int], picks: list[str], overrides: list[str]) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as directory:
        # A tenth of the test data are pulsars, so that misses can be counted.
        paths, labels = write_npz_survey(Path(directory, "test"), seed=12, count=3000, pulsar_fraction=0.1)
        results = [errors("simulated, default", labels, pulsar_jax.load_model().score(paths))]
        for seed in seeds:
            survey, truth = write_npz_survey(
                Path(directory, str(seed)), seed, count=3000, pulsar_fraction=0.01
            )
            for pick in picks:
                model = finetune(survey, truth, picked_rows(survey, pick, seed), overrides)
                results.append(errors(f"simulated, seed {seed}, {pick}", labels, model.score(paths)))
    return results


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
    parser.add_argument("--seeds", type=int, nargs="*", default=[21, 22, 23], help="of the simulated survey")
    parser.add_argument("--picks", nargs="+", choices=["random", *PICKS], default=["random", *PICKS])
    parser.add_argument("--folds", type=int, default=3, help="of the real set, or 0 to leave it out")
    flags, overrides = parser.parse_known_args()  # the rest, such as --config.adapt.noise=0, go to train
    results: dict[str, object] = {"simulated": on_simulated(flags.seeds, flags.picks, overrides)}
    if flags.folds:
        results["real"] = on_real(flags.folds, overrides)
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
