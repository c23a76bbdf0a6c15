"""Do 100 labels from `review --pick=informative` teach more than 100 random ones?

Each seed is a new simulated survey with unfamiliar interference, labelled by the simulator's truth.
The default model is fine-tuned on each set of labels, and all are tested on the same unseen candidates.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from adaptation import LABELS, errors, finetune, random_rows, write_survey, write_test_data
from sklearn.metrics import average_precision_score
from timing import parser_for, save_results

import pulsar_jax
from pulsar_jax.evaluation.scores_file import read_scores
from pulsar_jax.reviewing.picking import PICKS


def picked_rows(survey: list[Path], pick: str, seed: int) -> np.ndarray:
    if pick == "random":
        return random_rows(len(survey), seed)
    output = survey[0].with_name("scores.csv")
    subprocess.run([sys.executable, "-m", "pulsar_jax.score", *survey, f"--output={output}"], check=True)
    return PICKS[pick](read_scores([str(output)]), np.arange(len(survey)), LABELS).rows


def judge(title: str, model: pulsar_jax.Model, paths: list[Path], labels: np.ndarray) -> dict[str, float]:
    scores = model.score(paths)
    precision = average_precision_score(labels, scores)
    return {
        **errors(f"{title} (average precision {precision:.3f})", labels, scores),
        "average_precision": precision,
    }


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[21, 22, 23])
    parser.add_argument("--picks", nargs="+", choices=["random", *PICKS], default=["random", "informative"])
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        test_data = write_test_data(Path(directory))
        results = [{"pick": "none", **judge("default", pulsar_jax.load_model(), *test_data)}]
        for seed in flags.seeds:
            survey, truth = write_survey(Path(directory), seed)
            for pick in flags.picks:
                chosen = picked_rows(survey, pick, seed)
                figures = judge(f"seed {seed}, {pick}", finetune(survey, truth, chosen, []), *test_data)
                results.append({"pick": pick, "seed": seed, "pulsars": int(truth[chosen].sum()), **figures})
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
