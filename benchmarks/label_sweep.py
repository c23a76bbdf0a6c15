"""The SGAN paper's table 5 and figures 5, 7 and 8: what unlabelled candidates add to a few labels.

Every network gets the same number of steps. "discriminator" is the SGAN's own network trained on the
labels alone, which separates the effect of the unlabelled data from that of the architecture.
"""

import dataclasses
import functools
import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from helpers import experiment
from matplotlib.figure import Figure
from peers.pics import pics_logits
from scipy import stats

from pulsar_jax.datasets.part import Part
from pulsar_jax.datasets.splits import Splits, load_splits
from pulsar_jax.evaluation.metrics import TITLES
from pulsar_jax.features import VIEWS
from pulsar_jax.runtime.files import save_figure
from pulsar_jax.training.config import Config, NetworkSettings
from pulsar_jax.training.config_file import load_config

_METHODS = ("PICS", "baseline", "discriminator", "SGAN")
_VALIDATION_SHARE = 0.3
Results = dict[tuple[str, int], list[dict[str, Any]]]


def draw_splits(pool: Splits, labelled: int, unlabelled: int, draw: int, extra_validation: bool) -> Splits:
    """Half the labels are pulsars, as in the paper."""
    if labelled // 2 > min(map(len, pool.labelled.classes)) or unlabelled > len(pool.unlabelled):
        raise SystemExit(
            f"the data are too few for {labelled} labelled and {unlabelled} unlabelled candidates"
        )
    rng = np.random.default_rng(draw)
    chosen = np.stack([rng.permutation(members)[: labelled // 2] for members in pool.labelled.classes])
    held = 0 if extra_validation else round(_VALIDATION_SHARE * labelled / 2)

    def take(part: Part, positions: np.ndarray) -> Part:
        return part.subset(np.isin(np.arange(len(part)), positions))

    return dataclasses.replace(
        pool,
        labelled=take(pool.labelled, chosen[:, held:]),
        unlabelled=take(pool.unlabelled, rng.permutation(len(pool.unlabelled))[:unlabelled]),
        validation=take(pool.labelled, chosen[:, :held]) if held else pool.validation,
    )


def run(method: str, sgan: Config, splits: Splits, workdir: Path) -> Mapping[str, np.ndarray]:
    shared = {
        field: str(getattr(sgan, field)) for field in ("seed", "epochs", "steps_per_epoch", "batch_size")
    }
    if method == "PICS":
        return {"combined": pics_logits(splits, residual=False, overrides=shared)}
    config = sgan if method == "SGAN" else load_config("supervised", shared)
    if method == "discriminator":
        config = dataclasses.replace(config, networks=sgan.networks)
    elif method == "baseline":  # as narrow as the SGAN
        panels = {
            view: NetworkSettings("sgan_discriminator", sgan.networks[view].options | {"kernel_size": 3})
            for view in ("time_phase", "freq_phase")
        }
        config = dataclasses.replace(config, networks=config.networks | panels)
    return experiment.all_logits(experiment.train(config, splits, workdir), splits.test)


def half_interval(values: np.ndarray) -> np.ndarray | None:
    """Of each row's mean, at 95%, by Student's t. One draw has none."""
    draws = values.shape[1]
    return stats.t.ppf(0.975, draws - 1) * stats.sem(values, axis=1) if draws > 1 else None


def plot(results: Results, title: str, path: Path) -> None:
    panels = [
        *((view, "f_score") for view in VIEWS),
        ("combined", "f_score"),
        ("combined", "false_positive_rate"),
    ]
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    figure.suptitle(title)
    for axes, (view, metric) in zip(figure.subplots(2, 3).flat, panels, strict=True):
        for number, name in enumerate(dict.fromkeys(name for name, _ in results)):
            points = {
                count: draws for (each, count), draws in results.items() if each == name and view in draws[0]
            }
            if points:
                values = np.array(
                    [[draw[view][metric] for draw in draws] for draws in points.values()], float
                )
                error = half_interval(values)
                axes.errorbar(
                    list(points), values.mean(axis=1), error, fmt=f"C{number}o-", capsize=3, label=name
                )
        axes.set(title=view, xscale="log", xlabel="labelled candidates", ylabel=TITLES[metric])
    axes.legend()
    save_figure(figure, path)


def main() -> None:
    parser = experiment.parser_for(__file__, __doc__)
    parser.add_argument("--config", default="sgan_quick")
    parser.add_argument("--labelled", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--unlabelled", type=int, nargs="+", default=[0, 5000])
    parser.add_argument("--methods", nargs="+", choices=_METHODS, default=_METHODS)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument(
        "--extra_validation", action="store_true", help="outside the label count, as in the paper"
    )
    flags = parser.parse_args()
    sources, overrides = experiment.setup(flags)
    sizes = {"labelled": 5 * max(flags.labelled), "unlabelled": 2 * max(flags.unlabelled), "validation": 2000}
    defaults = {"steps_per_epoch": "64", **{f"simulation.{part}": str(size) for part, size in sizes.items()}}
    config = load_config(flags.config, defaults | overrides)
    pool, results = load_splits(sources, config.data, VIEWS), Results()

    methods = [
        (name, count) for name in flags.methods for count in (flags.unlabelled if name == "SGAN" else [0])
    ]
    for labelled, (method, unlabelled), draw in itertools.product(
        flags.labelled, methods, range(flags.draws)
    ):
        splits = draw_splits(pool, labelled, unlabelled, draw, flags.extra_validation)
        directory = flags.output / f"{method}_{labelled}_{unlabelled}_{draw}"
        result = experiment.trial(
            directory,
            pool.test,
            functools.partial(run, method, dataclasses.replace(config, seed=draw), splits),
        )
        name = f"SGAN, {unlabelled} unlabelled" if method == "SGAN" else method
        results.setdefault((name, labelled), []).append(result)

    widths = config.networks["time_phase"].options["channels"]
    origin = "Simulated survey" if pool.test.simulated else ", ".join(sources.data)
    title = f"{origin}; panel networks of widths {widths}"
    rows = []
    for (name, labelled), draws in results.items():
        for view in draws[0]:
            values = np.array([[draw[view][metric] for metric in TITLES] for draw in draws], float)
            rows.append(
                [labelled, name, view, *(f"{np.median(each):.3f} ± {each.std():.3f}" for each in values.T)]
            )
    header = ["labelled", "method", "view", *TITLES.values()]
    experiment.write_table(
        flags.output / "table.md", f"{title}; median and deviation over draws", header, rows
    )
    plot(results, title, flags.output / "sweep.png")


if __name__ == "__main__":
    main()
