"""The features of every candidate that a training run was given, by row."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from pulsar_jax.data import extracted
from pulsar_jax.data.inputs import find_candidates
from pulsar_jax.data.labels import UNLABELLED
from pulsar_jax.data.loading import load_readable
from pulsar_jax.data.signatures import flatten_views, group_copies, signatures_of
from pulsar_jax.data.store import Store
from pulsar_jax.errors import InputError

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Pool:
    names: list[str]
    store: Store
    stored_labels: np.ndarray
    roles: np.ndarray  # which group of arguments each row came from
    signatures: np.ndarray
    identities: np.ndarray  # equal for copies of one candidate


def read_pool(groups: Sequence[Sequence[str]], recipe: str, needed: Sequence[str]) -> Pool:
    """Reads groups of PATH arguments, leaving out candidates that lack a `needed` view."""
    names: list[str] = []
    store, labels, roles, signatures = Store(recipe), [], [], []
    for role, arguments in enumerate(groups):
        for block_names, batch, block_labels in _blocks(arguments, recipe):
            kept = []
            for row, name in enumerate(block_names):
                if missing := [view for view in needed if np.isnan(batch[view][row].flat[0])]:
                    log.warning("left out %s: it has no %s", name, " or ".join(missing))
                else:
                    kept.append(row)
            flat = flatten_views(batch)[kept]
            store.write(len(names) + np.arange(len(kept)), flat)
            names += [block_names[row] for row in kept]
            labels += [block_labels[row] for row in kept]
            roles += [role] * len(kept)
            signatures.append(signatures_of(flat))
        if arguments and role not in roles[-1:]:
            raise InputError(f"no usable candidates in {', '.join(arguments)}")
    stacked = np.concatenate(signatures)
    return Pool(names, store, np.array(labels, np.int8), np.array(roles), stacked, group_copies(stacked))


def _blocks(arguments: Sequence[str], recipe: str) -> Iterator[extracted.Block]:
    for dataset in filter(extracted.is_dataset, arguments):
        yield from extracted.read_dataset(dataset, recipe)
    if others := [argument for argument in arguments if not extracted.is_dataset(argument)]:
        for names, batch in load_readable(find_candidates(others), recipe):
            if names:
                yield names, batch, [UNLABELLED] * len(names)
