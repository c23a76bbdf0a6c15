"""The CCNN paper's table 1: both CCNNs and their mean, with and without made-up negatives, beside PICS."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from helpers import experiment
from peers.pics import pics_logits

from pulsar_jax.datasets.splits import Splits, load_splits
from pulsar_jax.features import VIEWS
from pulsar_jax.training.config import Config
from pulsar_jax.training.config_file import load_config

_COLUMNS = ("accuracy", "precision", "recall", "f_score", "average_precision")
_NAMES = {"h": "H-CCNN", "v": "V-CCNN", "combined": "H-CCNN + V-CCNN"}


def ccnn(config: Config, splits: Splits, workdir: Path) -> Mapping[str, np.ndarray]:
    return experiment.all_logits(experiment.train(config, splits, workdir), splits.test)


def pics(name: str, config: Config, splits: Splits, workdir: Path) -> Mapping[str, np.ndarray]:
    shared = {
        field: str(getattr(config, field)) for field in ("seed", "epochs", "batch_size", "keep", "patience")
    }
    return {name: pics_logits(splits, name == "PICS-ResNet", shared)}


def main() -> None:
    flags = experiment.parser_for(__file__, __doc__).parse_args()
    sources, overrides = experiment.setup(flags)
    config = load_config("ccnn", overrides)
    # PICS has its own features.
    splits, for_pics = (
        load_splits(sources, dataclasses.replace(config.data, recipe=recipe), VIEWS)
        for recipe in ("ccnn", "sgan")
    )
    results = {}
    for name in ("PICS", "PICS-ResNet"):
        results |= experiment.trial(
            flags.output / name, for_pics.test, functools.partial(pics, name, config, for_pics)
        )
    for share in (config.made_up_share, 0.0):
        run = functools.partial(ccnn, dataclasses.replace(config, made_up_share=share), splits)
        result = experiment.trial(flags.output / f"ccnn_{share}", splits.test, run)
        suffix = "" if share else ", no made-up negatives"
        results |= {name + suffix: result[key] for key, name in _NAMES.items()}

    rows = [
        [name, *(f"{np.array(result[column], float):.3f}" for column in _COLUMNS), result["false_negatives"]]
        for name, result in results.items()
    ]
    origin = "Simulated survey" if splits.test.simulated else ", ".join(sources.data)
    title = f"{origin}; branches of widths {config.networks['h'].options['channels'][0]}"
    experiment.write_table(flags.output / "table.md", title, ["model", *_COLUMNS, "missed"], rows)


if __name__ == "__main__":
    main()
