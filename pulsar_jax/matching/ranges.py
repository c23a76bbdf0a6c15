"""Index ranges, as a search of a sorted array gives them."""

import numpy as np


def expand_ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every index in every range: the number of its range, and the index."""
    lengths = stops - starts
    numbers = np.repeat(np.arange(len(starts)), lengths)
    return numbers, np.arange(len(numbers)) + (stops - np.cumsum(lengths))[numbers]


def slices(count: int, size: int) -> list[slice]:
    """Covers `count` items in pieces, so that work on each stays small and in cache."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
