"""A whole training run: data in, and a workdir out."""

import logging
from pathlib import Path

from pulsar_jax import devices
from pulsar_jax.data.splits import Sources, Splits, load_splits
from pulsar_jax.evaluation.report import format_summary, summarise
from pulsar_jax.models import build_ensemble
from pulsar_jax.output import write_json
from pulsar_jax.scoring.layouts import probability
from pulsar_jax.scoring.model import load_model
from pulsar_jax.training.config import Config
from pulsar_jax.training.loop import run_to_end
from pulsar_jax.training.trainer import Trainer, part_logits
from pulsar_jax.training.workdir import Workdir

log = logging.getLogger(__name__)


def train_and_evaluate(config: Config, path: Path, sources: Sources) -> str:
    """Trains or resumes, and gives a report on the test data, if there are any."""
    workdir = Workdir(path)
    workdir.check_config(config)  # before the data, which may take long to read
    origin = ", ".join(sources.data) or "the simulated survey, as no --data was given"
    log.info("training %s on %s; workdir %s", config["name"], origin, path)
    if devices.on_cpu() and config["cpu_advice"]:
        log.warning("%s", config["cpu_advice"])
    splits = load_splits(sources, config, build_ensemble(config["networks"]).views)
    data, trainer = splits.describe(), Trainer(config, splits)
    log.info("%s", ", ".join(f"{count} {part}" for part, count in data["counts"].items()))
    with workdir.claim(config, data):
        run_to_end(trainer, workdir)
        log.info("the best model is in %s", path)
        return _test(workdir, splits) if len(splits.test) else ""


def _test(workdir: Workdir, splits: Splits) -> str:
    """Through the stored model, as `score` will see it."""
    logits = part_logits(load_model(workdir.model).unchecked_logits, splits.test)
    result = summarise(splits.test.labels, probability(logits), logits, threshold=0.5)
    write_json(workdir.path / "test_metrics.json", {**result, "simulated": splits.test.simulated})
    return f"{'simulated ' if splits.test.simulated else ''}test data: {format_summary(result)}"
