"""The features of every candidate that a training run was given, by row."""

import dataclasses
import hashlib
import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pulsar_jax.data import extracted
from pulsar_jax.data.inputs import find_candidates
from pulsar_jax.data.labels import UNLABELLED
from pulsar_jax.data.loading import load_readable
from pulsar_jax.errors import InputError
from pulsar_jax.features import Batch, view_shapes
from pulsar_jax.output import naming_errors

_SIGNATURE_SIZE = 6
_SAME_WITHIN = 1e-4  # a .pfd and its stored features differ by rounding

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Pool:
    """Features live in an unnamed temporary file, so that a survey need not fit in memory."""

    names: list[str]
    records: np.ndarray
    stored_labels: np.ndarray
    roles: np.ndarray  # which group of arguments each row came from
    identities: np.ndarray  # equal for copies of one candidate
    digests: np.ndarray  # of each row's features

    def views(self, rows: np.ndarray) -> Batch:
        records = self.records[rows]
        return {view: np.ascontiguousarray(records[view]) for view in records.dtype.names}


def read_pool(groups: Sequence[Sequence[str]], recipe: str, needed: Sequence[str]) -> Pool:
    """Reads groups of PATH arguments, leaving out candidates that lack a `needed` view."""
    dtype = np.dtype([(view, np.float32, shape) for view, shape in view_shapes(recipe).items()])
    projection = np.random.default_rng(0).normal(size=(dtype.itemsize // 4, _SIGNATURE_SIZE))
    projection /= np.linalg.norm(projection, axis=0)
    names: list[str] = []
    labels, roles, signatures, digests = [], [], [], []
    with naming_errors(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as file:
        for role, arguments in enumerate(groups):
            for block_names, batch, block_labels in _blocks(arguments, recipe):
                flat = np.concatenate([batch[view].reshape(len(block_names), -1) for view in batch], axis=1)
                for row, name in enumerate(block_names):
                    if missing := [view for view in needed if np.isnan(batch[view][row].flat[0])]:
                        log.warning("left out %s: it has no %s", name, " or ".join(missing))
                        continue
                    file.write(flat[row])
                    names.append(name)
                    labels.append(block_labels[row])
                    roles.append(role)
                    signatures.append(np.nan_to_num(flat[row]) @ projection)
                    digests.append(hashlib.sha256(flat[row]).digest()[:8])
            if arguments and role not in roles[-1:]:
                raise InputError(f"no usable candidates in {', '.join(arguments)}")
        file.flush()
        records = np.memmap(file, dtype, mode="r")
    identities = _group_copies(np.array(signatures))
    digest_array = np.frombuffer(b"".join(digests), "<u8")
    return Pool(names, records, np.array(labels, np.int8), np.array(roles), identities, digest_array)


def _blocks(arguments: Sequence[str], recipe: str) -> Iterator[tuple[list[str], Batch, list[int]]]:
    for dataset in filter(extracted.is_dataset, arguments):
        yield from extracted.read_dataset(dataset, recipe)
    if others := [argument for argument in arguments if not extracted.is_dataset(argument)]:
        for names, batch in load_readable(find_candidates(others), recipe):
            if names:
                yield names, batch, [UNLABELLED] * len(names)


def _group_copies(signatures: np.ndarray) -> np.ndarray:
    from scipy import sparse, spatial

    distinct, inverse = np.unique(signatures, axis=0, return_inverse=True)
    pairs = spatial.KDTree(distinct).query_pairs(_SAME_WITHIN, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(distinct),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1][inverse]
