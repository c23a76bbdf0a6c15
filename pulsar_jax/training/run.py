"""A whole training run: data in, and a workdir out."""

import contextlib
import logging
from pathlib import Path

from pulsar_jax import devices, hosts
from pulsar_jax.data.splits import Sources, Splits, load_splits
from pulsar_jax.errors import InputError
from pulsar_jax.evaluation.report import format_summary, summarise_logits
from pulsar_jax.models import build_ensemble
from pulsar_jax.output import write_json
from pulsar_jax.scoring.model import Model, load_model
from pulsar_jax.training.config import Config
from pulsar_jax.training.finetune import finetune
from pulsar_jax.training.loop import run_to_end
from pulsar_jax.training.trainer import Trainer, check_trainable
from pulsar_jax.training.workdir import Workdir

log = logging.getLogger(__name__)


def train_and_evaluate(config: Config, path: Path, sources: Sources, init: str | None = None) -> str:
    """Trains or resumes, starting from the model `init` if there is one. Gives a report for the user."""
    adapting = config["method"] == "adapt"
    if adapting and not (init and sources.data):
        raise InputError("fine-tuning needs a model and a survey: give --init=default, --data and --labels")
    if adapting and hosts.count() > 1:
        raise InputError("fine-tuning is quick, and runs in one process: leave out --distributed")
    start = load_model(init) if init else None
    config = _starting_from(config, start) if start else config
    workdir = Workdir(path)
    # These checks come before the data, which may take long to read.
    check_trainable(config)
    if hosts.is_first():
        workdir.check_config(config)
    origin = ", ".join(sources.data) or "the simulated survey, as no --data was given"
    log.info("training %s on %s; workdir %s", config["name"], origin, path)
    if devices.on_cpu() and config["cpu_advice"]:
        log.warning("%s", config["cpu_advice"])

    splits = load_splits(sources, config, build_ensemble(config["networks"]).views, rehearse=adapting)
    data, report = splits.describe(), ""
    log.info("%s", ", ".join(f"{count} {part}" for part, count in data["counts"].items()))
    with workdir.claim(config, data) if hosts.is_first() else contextlib.nullcontext():
        if adapting and start:
            report = finetune(config, workdir, splits, start, sources.data)
        else:
            run_to_end(Trainer(config, splits, start.params if start else None), workdir)
        log.info("score with --model=%s", path)
        return report + (_test(workdir, splits) if len(splits.test) and hosts.is_first() else "")


def _starting_from(config: Config, start: Model) -> Config:
    """The config with the model's recipe and networks, which must agree with any of its own."""
    model = start.metadata
    config = {"recipe": model.recipe, "networks": model.networks, **config, "init": model.weights}
    if config["recipe"] != model.recipe or build_ensemble(config["networks"]) != build_ensemble(
        model.networks
    ):
        raise InputError(f"--init has other networks or another recipe than the config {config['name']}")
    return config


def _test(workdir: Workdir, splits: Splits) -> str:
    """Through the stored model, as `score` will see it."""
    logits = splits.test.map(load_model(workdir.model).unchecked_logits)
    result = summarise_logits(splits.test.labels, logits)
    write_json(workdir.path / "test_metrics.json", {**result, "simulated": splits.test.simulated})
    return f"{'simulated ' if splits.test.simulated else ''}test data: {format_summary(result)}"
