"""A few numbers that identify a candidate's features.

Unlike a hash, they survive rounding, which differs between a file and its stored features and between
two kinds of CPU.
"""

import functools

import numpy as np
from numpy.typing import ArrayLike

from pulsar_jax.features import Batch

SIZE = 6
_SAME_WITHIN = 1e-3


def flatten_views(batch: Batch) -> np.ndarray:
    """(candidates, values): each candidate's views end to end."""
    return np.concatenate([views.reshape(len(views), -1) for views in batch.values()], axis=1)


def signatures_of(flat: np.ndarray) -> np.ndarray:
    """(candidates, SIZE): fixed random projections of flattened views."""
    return np.nan_to_num(flat) @ _projection(flat.shape[1])


def group_copies(signatures: np.ndarray) -> np.ndarray:
    """A number for each candidate, equal for copies."""
    from scipy import sparse, spatial

    distinct, inverse = np.unique(signatures, axis=0, return_inverse=True)
    pairs = spatial.KDTree(distinct).query_pairs(_SAME_WITHIN, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs)), pairs.T), shape=(len(distinct),) * 2)
    return sparse.csgraph.connected_components(links, directed=False)[1][inverse]


def fingerprint(signatures: np.ndarray, labels: np.ndarray) -> list[float]:
    """Changes when any one candidate or label does."""
    return ((labels + 2.0) @ signatures).round(4).tolist()


def same_fingerprints(first: ArrayLike, second: ArrayLike) -> bool:
    return np.allclose(first, second, rtol=0, atol=20 * _SAME_WITHIN)


@functools.cache
def _projection(size: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(size, SIZE)) / np.sqrt(size)
