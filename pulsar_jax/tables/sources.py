"""Which labelled candidates are detections of one source, and so no independent evidence."""

from collections.abc import Sequence

import numpy as np

from pulsar_jax.matching import Signals, group_repeats


def source_numbers(signals: Signals, labels: np.ndarray, *names: Sequence[str]) -> np.ndarray:
    """From 0, and equal for candidates of one label that are repeats or harmonics, or share a name.

    Args:
        names: columns that name each candidate's pulsar, or are empty.
    """
    from scipy import sparse

    groups = group_repeats(signals, rank=np.zeros(len(signals)))
    group_names = [f"group {group}" if group else "" for group in groups.tolist()]
    first_row: dict[tuple[str, int], int] = {}
    links = [
        (row, first_row.setdefault((name, label), row))
        for column in (group_names, *names)
        for row, (name, label) in enumerate(zip(column, labels.tolist(), strict=True))
        if name
    ]
    ends = np.array(links, int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(len(links)), ends), shape=(len(labels), len(labels)))
    return sparse.csgraph.connected_components(graph, directed=False)[1]
