"""The one training loop: steps, validation, checkpoints, interruption and resuming."""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from pulsar_jax import checkpoint, hosts
from pulsar_jax.data.signatures import same_fingerprints
from pulsar_jax.errors import InputError
from pulsar_jax.output import progress
from pulsar_jax.training import plots
from pulsar_jax.training.trainer import Trainer
from pulsar_jax.training.workdir import Workdir

History = list[dict[str, Any]]

log = logging.getLogger(__name__)


def run_to_end(trainer: Trainer, workdir: Workdir) -> None:
    """Trains from the latest checkpoint, and leaves the best model in the workdir."""
    history, first = History(), workdir.latest_step()
    _require_one_job(trainer, first)
    if first:
        state, history = workdir.restore(first, trainer.blank_state())
        trainer.adopt(state)
        log.info("resuming from step %d" if trainer.active(first) else "training finished at step %d", first)
        if trainer.active(first) and not workdir.began_on(trainer.splits.describe()):
            log.warning("the simulated survey has changed since this run began; it goes on with today's")
            trainer.revalidate_best()
    else:
        trainer.start()

    done, stretches, saved_at = first, 0, time.monotonic()
    with (
        _deferred_interrupts() as interrupted,
        progress("training", trainer.total_steps, "step", first) as bar,
    ):
        while trainer.active(done):
            try:
                before, done = done, _advance(trainer, done, history, bar)
            except FloatingPointError as error:
                saved = workdir.latest_step()
                kept = f"the checkpoint of step {saved} is kept" if saved else "there is no checkpoint yet"
                raise FloatingPointError(f"{error}; {kept}. Try a lower learning rate") from None
            stretches += 1
            _show_progress(bar, done - before, stretches)
            stop, due = (
                hosts.any_says(interrupted.is_set()),
                time.monotonic() - saved_at >= trainer.config["checkpoint_every_s"],
            )
            if hosts.is_first() and (stop or due or not before or not trainer.active(done)):
                _save(trainer, workdir, done, history)
                saved_at = time.monotonic()
            if stop:
                raise KeyboardInterrupt(f"saved step {done}; the same command resumes")


def _require_one_job(trainer: Trainer, first_step: int) -> None:
    data = trainer.splits.describe()
    same_data = same_fingerprints(
        hosts.from_first(np.array(data["fingerprint"])).tolist(), data["fingerprint"]
    )
    if hosts.any_says(not same_data) or not hosts.all_agree((first_step, trainer.config, data["counts"])):
        raise InputError("the processes differ: give them one config, the same data and a shared --workdir")


def _advance(trainer: Trainer, done: int, history: History, bar: Any) -> int:
    done = trainer.advance(done)
    epoch, into_next = divmod(done, trainer.steps_per_epoch)
    if not into_next:
        figures = trainer.finish_epoch(epoch)
        history.append({"epoch": epoch, "step": done, "networks": figures})
        accuracies = " ".join(f"{each['validation_accuracy']:.3f}" for each in figures.values())
        bar.set_postfix_str(f"validation accuracy {accuracies}", refresh=False)
    return done


def _show_progress(bar: Any, steps: int, stretches: int) -> None:
    if stretches == 1:  # it included compilation, so the estimate starts after it
        bar.n = bar.initial = bar.last_print_n = bar.n + steps
        bar.start_t = bar.last_print_t = time.time()
    elif not bar.update(steps) and stretches == 3:
        bar.refresh()


def _save(trainer: Trainer, workdir: Workdir, step: int, history: History) -> None:
    """The model goes first, so that a finished checkpoint implies a finished model."""
    config = trainer.config
    if history:
        provenance = {
            "config": config,
            "seed": config["seed"],
            "data": trainer.splits.describe(),
            "best_epochs": {name: int(best["epoch"]) for name, best in trainer.state["best"].items()},
        }
        params = trainer.best_params()
        checkpoint.save_model(
            workdir.model, config["name"], config["recipe"], config["networks"], params, provenance
        )
        plots.save_learning_curves(history, workdir.path / "learning_curves.png")
        if samples := trainer.samples(8):
            plots.save_samples(samples, workdir.path / "samples.png")
    workdir.save(step, trainer.state, history)


@contextlib.contextmanager
def _deferred_interrupts() -> Iterator[threading.Event]:
    """Ctrl-C, or a scheduler's SIGTERM, lets the step finish and be saved. A second one does not wait."""
    event = threading.Event()

    def handle(*_: object) -> None:
        if event.is_set():
            raise KeyboardInterrupt
        event.set()

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, handle) for number in signals}
    try:
        yield event
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
