"""Divides candidates into labelled, unlabelled, validation and test parts."""

import dataclasses
import functools
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pulsar_jax.data.join import join_labels
from pulsar_jax.data.labels import UNLABELLED, read_labels
from pulsar_jax.data.part import Part
from pulsar_jax.data.pool import Pool, read_pool
from pulsar_jax.data.signatures import fingerprint, flatten_views, signatures_of
from pulsar_jax.data.simulated import SimulatedSurvey
from pulsar_jax.errors import InputError
from pulsar_jax.features import Batch
from pulsar_jax.randomness import host_rng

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

    def describe(self) -> dict[str, Any]:
        """What a workdir and a model record of their data."""
        parts: dict[str, Part] = {name: getattr(self, name) for name in PARTS}
        return {
            "simulated": self.labelled.simulated,
            "counts": {name: len(part) for name, part in parts.items()},
            "fingerprint": [part.fingerprint for part in parts.values()],
        }


def load_splits(
    sources: Sources, config: Mapping[str, Any], needed: Sequence[str], rehearse: bool = False
) -> Splits:
    """Candidates that lack a `needed` view are left out. With `rehearse`, simulated ones come too."""
    parts = {}
    if sources.data or sources.validation_data or sources.test_data:
        parts = _file_parts(sources, config, needed)
    elif sources.labels:
        raise InputError("--labels needs the candidates that it names: add --data")
    advice = "" if sources.labels or not sources.data else ": add --labels"
    if rehearse:
        if len(parts["labelled"]) < _MIN_LABELS:
            raise InputError(
                f"fine-tuning needs {_MIN_LABELS} labels, and has {len(parts['labelled'])}{advice}"
            )
        parts["rehearsal"] = _simulated_parts(config["simulation"], config["recipe"], needed)["labelled"]
    elif not sources.data:
        parts = _simulated_parts(config["simulation"], config["recipe"], needed) | parts
    for name in ("rehearsal",) if rehearse else ("labelled", "validation"):
        others, pulsars = map(len, parts[name].classes)
        if not (pulsars and others):
            raise InputError(
                f"the {name} data need pulsars and non-pulsars, and have {pulsars} and {others}{advice}"
            )
    return Splits(**parts)


def _simulated_parts(settings: Mapping[str, Any], recipe: str, needed: Sequence[str]) -> dict[str, Part]:
    incomplete_share = settings["incomplete_share"] if set(needed) <= {"pulse_profile"} else 0
    sizes = [settings[name] for name in PARTS]
    survey = SimulatedSurvey(settings["seed"], sizes, settings["pulsar_fraction"], recipe, incomplete_share)
    everything = np.arange(sum(sizes))
    # The first few candidates stand for the simulator and the recipe, which may change between releases.
    sample = fingerprint(signatures_of(flatten_views(survey.views(everything[:8]))), survey.labels[:8])

    preload = functools.cache(lambda: survey.draw(everything))

    def views(rows: np.ndarray) -> Batch:
        if settings["preload"]:
            preload()
        return survey.views(rows)

    parts = {}
    for name, rows in zip(PARTS, np.split(everything, np.cumsum(sizes[:-1])), strict=True):
        labels = np.full(len(rows), UNLABELLED, np.int8) if name == "unlabelled" else survey.labels[rows]
        parts[name] = Part(views, rows, labels, sample, simulated=True)
    return parts


def _file_parts(sources: Sources, config: Mapping[str, Any], needed: Sequence[str]) -> dict[str, Part]:
    given = read_labels(sources.labels)
    pool = read_pool((sources.data, sources.validation_data, sources.test_data), config["recipe"], needed)
    labels = join_labels(given, pool.names, pool.identities)
    rows, labels = _merge_copies(pool, labels)
    roles, is_labelled = pool.roles[rows], labels != UNLABELLED

    if sources.data and not sources.validation_data and config["validation_share"]:
        rng = host_rng(config["seed"], "validation split")
        for label in (0, 1):
            members = rng.permutation(np.flatnonzero((roles == _TRAINING) & (labels == label)))
            share = max(1, round(config["validation_share"] * len(members)))
            roles[members[: min(share, len(members) - 1)]] = _VALIDATION
    if unused := int(((roles != _TRAINING) & ~is_labelled).sum()):
        log.warning("%d validation or test candidates have no label and are not used", unused)
    if sources.test_data and not ((roles == _TEST) & is_labelled).any():
        raise InputError(f"no candidate in {', '.join(sources.test_data)} has a label")

    chosen = {
        "labelled": (sources.data, (roles == _TRAINING) & is_labelled),
        "unlabelled": (sources.data, (roles == _TRAINING) & ~is_labelled),
        "validation": (sources.data or sources.validation_data, (roles == _VALIDATION) & is_labelled),
        "test": (sources.data or sources.test_data, (roles == _TEST) & is_labelled),
    }
    return {
        name: Part(
            pool.store.views,
            rows[mask],
            labels[mask],
            fingerprint(pool.signatures[rows[mask]], labels[mask]),
            False,
        )
        for name, (wanted, mask) in chosen.items()
        if wanted
    }


def _merge_copies(pool: Pool, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row and label for each candidate. Copies go to test data before validation before training."""
    if changed := int(((given != UNLABELLED) & (pool.stored_labels == 1 - given)).sum()):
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
    if copies := len(labels) - len(rows):
        log.warning("%d candidates are copies of others, and each is used once", copies)
    return rows, merged[pool.identities[rows]]
