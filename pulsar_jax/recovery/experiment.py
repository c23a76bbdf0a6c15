"""Scores a survey, injects pulsars into its candidates, and places each in the survey's ranked list."""

import contextlib
import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.model.metadata import find_model
from pulsar_jax.model.placement import configure_for
from pulsar_jax.recovery.choosing import SHORTEST_PERIOD_MS, choose_hosts, possible_hosts
from pulsar_jax.recovery.injecting import Order, Trial, inject_blocks
from pulsar_jax.runtime.progress import progress
from pulsar_jax.scoring.journal import journal_for
from pulsar_jax.scoring.scorer import Scorer
from pulsar_jax.simulation.fold import NEAREST_DM
from pulsar_jax.tables.scores import Scores, probability

if TYPE_CHECKING:
    from pulsar_jax.model.model import Model

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Injections:
    """The columns of injections.csv, which docs/completeness.md describes."""

    snr: np.ndarray
    period_ms: np.ndarray
    dm: np.ndarray
    duty_cycle: np.ndarray
    score: np.ndarray
    rank: np.ndarray
    logit: np.ndarray
    measured_snr: np.ndarray
    host: np.ndarray

    def __len__(self) -> int:
        return len(self.snr)


@dataclasses.dataclass(frozen=True, eq=False)
class Experiment:
    survey: Scores
    injections: Injections
    model: str
    seed: int

    @property
    def list_length(self) -> int:
        return int(np.count_nonzero(self.survey.scored))


def run_experiment(paths: Sequence[str], directory: Path, count: int, seed: int) -> Experiment:
    from pulsar_jax.model.model import load_model

    _, metadata = find_model(directory)
    configure_for(metadata, len(paths) + count)
    model = load_model(directory)
    with journal_for(None) as journal:
        survey = Scorer(model.metadata, lambda _: model).score(paths, journal)
    if not survey.scored.any():
        raise InputError(f"no candidate could be scored: {survey.path[0]}: {survey.error[0]}")
    trials, logits = _scored_trials(survey, model, count, seed)
    injections = Injections(
        snr=np.array([trial.snr for trial in trials]),
        period_ms=np.array([trial.period_ms for trial in trials]),
        dm=np.array([trial.dm for trial in trials]),
        duty_cycle=np.array([trial.duty_cycle for trial in trials]),
        measured_snr=np.array([trial.measured_snr for trial in trials]),
        host=np.array([trial.host for trial in trials], object),
        logit=logits,
        score=probability(logits),
        rank=_ranks_among(logits, survey.logit[survey.scored]),
    )
    return Experiment(survey, injections, model.metadata.identity, seed)


def _ranks_among(logits: np.ndarray, listed: np.ndarray) -> np.ndarray:
    """The place that each would take if it alone joined the list: from 1, and behind any that it ties."""
    return len(listed) + 1 - np.searchsorted(np.sort(listed), logits, side="left")


def _scored_trials(survey: Scores, model: "Model", count: int, seed: int) -> tuple[list[Trial], np.ndarray]:
    """In order of their numbers. What a host fails to give falls to the others."""
    usable = possible_hosts(survey)
    trials: dict[int, Trial] = {}
    logits = np.full(count, np.nan)
    failures: dict[str, str] = {}
    with progress("injecting", count, unit="pulsar") as bar:
        while len(trials) < count:
            if not usable.size:
                raise _no_hosts(failures)
            orders = _orders(survey.take(usable), np.flatnonzero(np.isnan(logits)), seed)
            with contextlib.closing(inject_blocks(orders, model.recipe, seed)) as blocks:
                for block in blocks:
                    logits[[trial.number for trial in block.trials]] = model.logits(block.views)
                    trials |= {trial.number: trial for trial in block.trials}
                    failures |= block.failures
                    bar.update(len(block.trials))
            usable = usable[np.array([path not in failures for path in survey.path[usable]])]
    for path, cause in failures.items():
        log.warning("no pulsar was put in %s: %s", path, cause)
    return [trials[number] for number in range(count)], logits


def _orders(hosts: Scores, numbers: np.ndarray, seed: int) -> list[Order]:
    chosen = choose_hosts(hosts.period_ms, len(numbers), seed)
    starts = np.flatnonzero(np.diff(chosen, prepend=-1))
    shares = np.split(numbers, starts[1:])
    return [
        Order(path, share.tolist()) for path, share in zip(hosts.path[chosen[starts]], shares, strict=True)
    ]


def _no_hosts(failures: dict[str, str]) -> InputError:
    need = f"it needs a fold at a period of {SHORTEST_PERIOD_MS} ms or more, and a DM of {NEAREST_DM} or more"
    causes = (f"{path}: {cause}" for path, cause in failures.items())
    return InputError(f"no candidate can take an injected pulsar: {next(causes, need)}")
