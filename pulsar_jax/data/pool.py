"""The features of every candidate that a training run was given, by row."""

import dataclasses
import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pulsar_jax.data import extracted
from pulsar_jax.data.inputs import find_candidates
from pulsar_jax.data.labels import UNLABELLED
from pulsar_jax.data.loading import load_readable
from pulsar_jax.data.signatures import flatten_views, group_copies, signatures_of
from pulsar_jax.errors import InputError
from pulsar_jax.features import Batch, view_shapes
from pulsar_jax.output import naming_errors

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Pool:
    """Features live in an unnamed temporary file, so that a survey need not fit in memory."""

    names: list[str]
    records: np.ndarray
    stored_labels: np.ndarray
    roles: np.ndarray  # which group of arguments each row came from
    signatures: np.ndarray
    identities: np.ndarray  # equal for copies of one candidate

    def views(self, rows: np.ndarray) -> Batch:
        records = self.records[rows]
        return {view: np.ascontiguousarray(records[view]) for view in records.dtype.names}


def read_pool(groups: Sequence[Sequence[str]], recipe: str, needed: Sequence[str]) -> Pool:
    """Reads groups of PATH arguments, leaving out candidates that lack a `needed` view."""
    dtype = np.dtype([(view, np.float32, shape) for view, shape in view_shapes(recipe).items()])
    names: list[str] = []
    labels, roles, signatures = [], [], []
    with naming_errors(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as file:
        for role, arguments in enumerate(groups):
            for block_names, batch, block_labels in _blocks(arguments, recipe):
                flat = flatten_views(batch)
                for row, (name, signature) in enumerate(zip(block_names, signatures_of(flat), strict=True)):
                    if missing := [view for view in needed if np.isnan(batch[view][row].flat[0])]:
                        log.warning("left out %s: it has no %s", name, " or ".join(missing))
                        continue
                    file.write(flat[row])
                    names.append(name)
                    labels.append(block_labels[row])
                    roles.append(role)
                    signatures.append(signature)
            if arguments and role not in roles[-1:]:
                raise InputError(f"no usable candidates in {', '.join(arguments)}")
        file.flush()
        records = np.memmap(file, dtype, mode="r")
    stacked = np.array(signatures)
    return Pool(names, records, np.array(labels, np.int8), np.array(roles), stacked, group_copies(stacked))


def _blocks(arguments: Sequence[str], recipe: str) -> Iterator[tuple[list[str], Batch, list[int]]]:
    for dataset in filter(extracted.is_dataset, arguments):
        yield from extracted.read_dataset(dataset, recipe)
    if others := [argument for argument in arguments if not extracted.is_dataset(argument)]:
        for names, batch in load_readable(find_candidates(others), recipe):
            if names:
                yield names, batch, [UNLABELLED] * len(names)
