"""The features of every candidate that a training run was given, by row."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence

import numpy as np

from pulsar_jax.datasets.extracted import Dataset, Records, file_records, is_dataset
from pulsar_jax.datasets.part import Reader, gather
from pulsar_jax.datasets.signatures import flatten_views, group_copies, signatures_of
from pulsar_jax.datasets.store import Store
from pulsar_jax.errors import InputError
from pulsar_jax.features import Batch
from pulsar_jax.inputs.paths import find_candidates

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Pool:
    """Every array has a value for each row.

    Attributes:
        readers: extracted datasets, and stores of the views of candidate files.
        owners, positions: which reader holds the row, and where.
        roles: which group of arguments it came from.
        is_file: false for a row of an extracted dataset.
        identities: equal for copies of one candidate.
    """

    readers: list[Reader]
    names: np.ndarray
    owners: np.ndarray
    positions: np.ndarray
    stored_labels: np.ndarray
    stored_pulsars: np.ndarray
    facts: np.ndarray
    roles: np.ndarray
    is_file: np.ndarray
    signatures: np.ndarray
    identities: np.ndarray

    def views(self, rows: np.ndarray) -> Batch:
        return gather(self.readers, self.owners[rows], self.positions[rows])


def read_pool(groups: Sequence[Sequence[str]], recipe: str, needed: Sequence[str]) -> Pool:
    """Reads groups of PATH arguments, leaving out candidates that lack a `needed` view."""
    readers: list[Reader] = []
    blocks: list[dict[str, np.ndarray]] = []
    for role, arguments in enumerate(groups):
        usable = 0
        for each in _inputs(arguments, recipe):
            shared = {"owners": len(readers), "roles": role, "is_file": isinstance(each, _Files)}
            readers.append(each.views)
            for columns in _usable_rows(each.blocks(), needed):
                count = len(columns["names"])
                blocks.append(columns | {name: np.full(count, value) for name, value in shared.items()})
                usable += count
        if arguments and not usable:
            raise InputError(f"no usable candidates in {', '.join(arguments)}")
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    return Pool(readers, identities=group_copies(columns["signatures"]), **columns)


class _Files:
    """Candidate files, whose views go into a store as they are read."""

    def __init__(self, arguments: Sequence[str], recipe: str) -> None:
        self._arguments = arguments
        self._recipe = recipe
        self._store = Store(recipe)
        self.views = self._store.views

    def blocks(self) -> Iterator[Records]:
        stored = 0
        for records in file_records(find_candidates(self._arguments), self._recipe):
            self._store.write(stored + np.arange(len(records.names)), flatten_views(records.views))
            stored += len(records.names)
            yield records


def _inputs(arguments: Sequence[str], recipe: str) -> Iterator[Dataset | _Files]:
    for path in filter(is_dataset, arguments):
        yield Dataset(path, recipe)
    others = [argument for argument in arguments if not is_dataset(argument)]
    if others:
        yield _Files(others, recipe)


def _usable_rows(blocks: Iterator[Records], needed: Sequence[str]) -> Iterator[dict[str, np.ndarray]]:
    start = 0
    for records in blocks:
        kept = []
        for row, name in enumerate(records.names):
            missing = [view for view in needed if np.isnan(records.views[view][row].flat[0])]
            if missing:
                log.warning("left out %s: it has no %s", name, " or ".join(missing))
            else:
                kept.append(row)
        yield {
            "names": np.array(records.names, object)[kept],
            "positions": start + np.array(kept, int),
            "stored_labels": np.array(records.labels, np.int8)[kept],
            "stored_pulsars": np.array(records.pulsars, object)[kept],
            "facts": records.facts[kept],
            "signatures": signatures_of(flatten_views(records.views)[kept]),
        }
        start += len(records.names)
