"""What the papers' experiments share: any dataset, resumable trials, and results as a table."""

import argparse
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulsar_jax import Model, load_model
from pulsar_jax.datasets.part import Part
from pulsar_jax.datasets.splits import Sources, Splits
from pulsar_jax.evaluation.report import summarise_logits
from pulsar_jax.model.ensemble import build_ensemble
from pulsar_jax.runtime import devices
from pulsar_jax.runtime.files import atomic_open, write_json
from pulsar_jax.training.config import Config
from pulsar_jax.training.loop import train_in
from pulsar_jax.training.selection import part_logits
from pulsar_jax.training.stacking import Stacking
from pulsar_jax.training.workdir import Workdir


def parser_for(script: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--output", type=Path, default=Path("runs", Path(script).stem), help="a run resumes in it"
    )
    for name in ("data", "validation_data", "test_data", "labels"):
        parser.add_argument(f"--{name}", action="append", default=[], help="as for train")
    parser.add_argument("--set", action="append", default=[], metavar="FIELD=VALUE", help="a config field")
    return parser


def setup(flags: argparse.Namespace) -> tuple[Sources, dict[str, str]]:
    """The data and the config overrides. Refuses an output directory of other settings."""
    devices.configure_training()
    settings = {name: value for name, value in vars(flags).items() if name != "output"}
    path = flags.output / "settings.json"
    if path.exists() and json.loads(path.read_text()) != settings:
        raise SystemExit(f"{flags.output} holds an experiment with other settings: choose another --output")
    write_json(path, settings)
    sources = Sources(flags.data, flags.validation_data, flags.test_data, flags.labels)
    return sources, dict(each.split("=", 1) for each in flags.set)


def train(config: Config, splits: Splits, path: Path) -> Model:
    workdir = Workdir(path)
    with workdir.claim(config, splits.describe()):
        train_in(workdir, config, splits, Stacking(config, splits))
    return load_model(path)


def network_logits(model: Model, part: Part) -> dict[str, np.ndarray]:
    """Each of a model's networks on its own."""
    networks = build_ensemble(model.metadata.networks).networks
    return {name: part_logits(each, model.params["networks"][name], part) for name, each in networks.items()}


def all_logits(model: Model, part: Part) -> dict[str, np.ndarray]:
    return network_logits(model, part) | {"combined": part.map(model.unchecked_logits)}


def trial(directory: Path, test: Part, run: Callable[[Path], Mapping[str, np.ndarray]]) -> dict[str, Any]:
    """Metrics for each set of logits that `run` gives, computed once and kept."""
    if not len(test):
        raise SystemExit("the experiment needs --test_data")
    if not (path := directory / "result.json").exists():
        print(f"running {directory}", flush=True)
        logits = run(directory / "workdir")
        write_json(path, {name: summarise_logits(test.labels, each) for name, each in logits.items()})
    return json.loads(path.read_text())


def write_table(path: Path, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [
        title,
        "",
        *("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)),
    ]
    with atomic_open(path) as file:
        file.write("\n".join(lines) + "\n")
    print(*lines, sep="\n")
