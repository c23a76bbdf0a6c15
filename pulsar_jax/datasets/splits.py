"""Divides candidates into labelled, unlabelled, validation and test parts."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from pulsar_jax.datasets.part import Part
from pulsar_jax.datasets.pool import Pool, read_pool
from pulsar_jax.datasets.settings import DataSettings, SimulationSettings
from pulsar_jax.datasets.signatures import fingerprint, flatten_views, signatures_of
from pulsar_jax.datasets.simulated import SimulatedSurvey
from pulsar_jax.errors import InputError
from pulsar_jax.features import Batch
from pulsar_jax.runtime.randomness import numpy_rng
from pulsar_jax.tables.join import join_labels
from pulsar_jax.tables.labels import UNLABELLED, Label, read_labels

PARTS = ("labelled", "unlabelled", "validation", "test")
_TRAINING, _VALIDATION, _TEST = range(3)
_MIN_LABELS = 10

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Sources:
    """PATH arguments. Without `data`, training uses the simulated survey."""

    data: Sequence[str] = ()
    validation_data: Sequence[str] = ()
    test_data: Sequence[str] = ()
    labels: Sequence[str] = ()


@dataclasses.dataclass(frozen=True)
class Splits:
    labelled: Part
    unlabelled: Part
    validation: Part
    test: Part
    rehearsal: Part | None = None
    files: Sequence[str] = ()  # the candidate files among the training data

    def describe(self) -> dict[str, Any]:
        """What a workdir and a model record of their data."""
        parts: dict[str, Part] = {name: getattr(self, name) for name in PARTS}
        return {
            "simulated": self.labelled.simulated,
            "counts": {name: len(part) for name, part in parts.items()},
            "fingerprint": [part.fingerprint for part in parts.values()],
        }


def load_splits(
    sources: Sources, settings: DataSettings, needed: Sequence[str], rehearse: bool = False
) -> Splits:
    """Candidates that lack a `needed` view are left out. With `rehearse`, simulated ones come too."""
    parts: dict[str, Part] = {}
    files: list[str] = []
    if sources.data or sources.validation_data or sources.test_data:
        given = read_labels(sources.labels)
        pool = read_pool((sources.data, sources.validation_data, sources.test_data), settings.recipe, needed)
        parts = _file_parts(sources, settings, pool, given)
        files = sorted(pool.names[pool.is_file & (pool.roles == _TRAINING)])
    elif sources.labels:
        raise InputError("--labels needs the candidates that it names: add --data")
    advice = "" if sources.labels or not sources.data else ": add --labels"
    if rehearse:
        if len(parts["labelled"]) < _MIN_LABELS:
            raise InputError(
                f"fine-tuning needs {_MIN_LABELS} labels, and has {len(parts['labelled'])}{advice}"
            )
        parts["rehearsal"] = _simulated_parts(settings.simulation, settings.recipe, needed)["labelled"]
    elif not sources.data:
        parts = _simulated_parts(settings.simulation, settings.recipe, needed) | parts
    for name in ("rehearsal",) if rehearse else ("labelled", "validation"):
        others, pulsars = map(len, parts[name].classes)
        if not (pulsars and others):
            raise InputError(
                f"the {name} data need pulsars and non-pulsars, and have {pulsars} and {others}{advice}"
            )
    return Splits(**parts, files=files)


def _simulated_parts(settings: SimulationSettings, recipe: str, needed: Sequence[str]) -> dict[str, Part]:
    incomplete_share = settings.incomplete_share if set(needed) <= {"pulse_profile"} else 0
    sizes = [settings.labelled, settings.unlabelled, settings.validation, settings.test]
    if not settings.labelled:
        raise InputError("config.simulation.labelled is 0, so the simulated survey has nothing to train on")
    survey = SimulatedSurvey(settings.seed, sizes, settings.pulsar_fraction, recipe, incomplete_share)
    everything = np.arange(sum(sizes))
    # The first few candidates stand for the simulator and the recipe, which may change between releases.
    sample = fingerprint(signatures_of(flatten_views(survey.views(everything[:8]))), survey.labels[:8])

    preload = functools.cache(lambda: survey.draw(everything))

    def views(rows: np.ndarray) -> Batch:
        if settings.preload:
            preload()
        return survey.views(rows)

    parts = {}
    for name, rows in zip(PARTS, np.split(everything, np.cumsum(sizes[:-1])), strict=True):
        labels = np.full(len(rows), UNLABELLED, np.int8) if name == "unlabelled" else survey.labels[rows]
        parts[name] = Part(views, rows, labels, sample, simulated=True)
    return parts


def _file_parts(
    sources: Sources, settings: DataSettings, pool: Pool, given: Sequence[Label]
) -> dict[str, Part]:
    rows, labels = _merge_copies(pool, join_labels(given, pool.names.tolist(), pool.identities))
    roles = pool.roles[rows]
    is_labelled = labels != UNLABELLED

    if sources.data and not sources.validation_data and settings.validation_share:
        rng = numpy_rng(settings.seed, "validation split")
        for label in (0, 1):
            members = rng.permutation(np.flatnonzero((roles == _TRAINING) & (labels == label)))
            share = max(1, round(settings.validation_share * len(members)))
            roles[members[: min(share, len(members) - 1)]] = _VALIDATION
    unused = np.count_nonzero((roles != _TRAINING) & ~is_labelled)
    if unused:
        log.warning("%d validation or test candidates have no label and are not used", unused)
    if sources.test_data and not ((roles == _TEST) & is_labelled).any():
        raise InputError(f"no candidate in {', '.join(sources.test_data)} has a label")

    def part(chosen: np.ndarray) -> Part:
        its_fingerprint = fingerprint(pool.signatures[rows[chosen]], labels[chosen])
        return Part(pool.views, rows[chosen], labels[chosen], its_fingerprint, simulated=False)

    parts = {}
    if sources.data:
        parts["labelled"] = part((roles == _TRAINING) & is_labelled)
        parts["unlabelled"] = part((roles == _TRAINING) & ~is_labelled)
    if sources.data or sources.validation_data:
        parts["validation"] = part((roles == _VALIDATION) & is_labelled)
    if sources.data or sources.test_data:
        parts["test"] = part((roles == _TEST) & is_labelled)
    return parts


def _merge_copies(pool: Pool, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row and label for each candidate. Copies go to test data before validation before training."""
    changed = np.count_nonzero((given != UNLABELLED) & (pool.stored_labels == 1 - given))
    if changed:
        log.warning("--labels replaces %d different labels stored in the dataset", changed)
    labels = np.where(given == UNLABELLED, pool.stored_labels, given)
    merged = np.full(pool.identities.max() + 1, UNLABELLED, np.int8)
    np.maximum.at(merged, pool.identities, labels)
    for row in np.flatnonzero((labels == 0) & (merged[pool.identities] == 1))[:1]:
        twin = np.flatnonzero((pool.identities == pool.identities[row]) & (labels == 1))[0]
        raise InputError(f"{pool.names[row]} and {pool.names[twin]} are copies, labelled differently")
    # Ordered by content, so that the split depends neither on file names nor on the order of arguments.
    order = np.lexsort((pool.signatures[:, 0], -pool.roles))
    rows = order[np.sort(np.unique(pool.identities[order], return_index=True)[1])]
    copies = len(labels) - len(rows)
    if copies:
        log.warning("%d candidates are copies of others, and each is used once", copies)
    return rows, merged[pool.identities[rows]]
