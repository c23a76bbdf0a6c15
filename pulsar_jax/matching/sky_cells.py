"""Divides the sky into cells, so that a signal is compared only with those near it."""

import itertools

import numpy as np

_SIDE_IN_RADII = 4
_UNPLACED, _ALL_PLACED, _FIRST_CELL = range(3)


def assign_cells(
    directions: np.ndarray, radius_deg: float, mixed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Files each row in several cells, so that a search of one finds all within the radius.

    A row with no position finds every row, and every row finds it.

    Args:
        mixed: whether, in the whole table, only some rows have a position.

    Returns:
        The row and the cell of each filing, and the cells that each row must search: (rows, 1 or 2).
    """
    unplaced = np.isnan(directions[:, 0])
    placed = np.flatnonzero(~unplaced)
    side = _SIDE_IN_RADII * np.radians(radius_deg)
    # Cubes, numbered along three axes, with a spare layer all round the unit sphere.
    place_values = int(2 / side + 3) ** np.arange(3)
    coordinates = (directions[placed] + 1) / side + 1
    low, own, high = ((coordinates + step / _SIDE_IN_RADII).astype(np.int16) for step in (-1, 0, 1))
    straddles, lowest_cell = high > low, _FIRST_CELL + low @ place_values

    filings = [(np.flatnonzero(unplaced), np.full(np.count_nonzero(unplaced), _UNPLACED))]
    for corner in map(np.array, itertools.product((False, True), repeat=3)):
        reaches = straddles[:, corner].all(axis=1)
        filings.append((placed[reaches], lowest_cell[reaches] + corner @ place_values))
    searched = np.full((len(directions), 1), _UNPLACED)
    searched[placed, 0] = _FIRST_CELL + own @ place_values
    if mixed:
        filings.append((placed, np.full(len(placed), _ALL_PLACED)))
        searched = np.column_stack([searched, np.where(unplaced, _ALL_PLACED, _UNPLACED)])
    rows, cells = map(np.concatenate, zip(*filings, strict=True))
    return rows.astype(np.int32), cells.astype(np.int16), searched.astype(np.int16)
