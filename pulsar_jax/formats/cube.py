"""Reduces a (subint, subband, bin) cube to the two panels, a cache-sized block at a time."""

from collections.abc import Callable

import numpy as np

from pulsar_jax.candidate import check_panel_shape, check_unreadable_share
from pulsar_jax.dispersion import rotate_left
from pulsar_jax.errors import CandidateError

MAX_CUBE_VALUES = 2**30
MAX_CUBE_PROFILES = 2**23
_BLOCK_VALUES = 2**15


def check_cube_shape(subints: int, subbands: int, bins: int) -> None:
    """Refuses absurd sizes. Readers call it before they allocate."""
    check_panel_shape(subints, bins)
    check_panel_shape(subbands, bins)
    if subints * subbands * bins > MAX_CUBE_VALUES:
        raise CandidateError(
            f"a cube of {subints} x {subbands} x {bins} is over the limit of {MAX_CUBE_VALUES} values"
        )
    if subints * subbands > MAX_CUBE_PROFILES:
        raise CandidateError(f"{subints} x {subbands} profiles is over the limit of {MAX_CUBE_PROFILES}")


def reduce_cube(
    read_subints: Callable[[slice], np.ndarray], shift_bins: np.ndarray, bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the time-phase and frequency-phase panels. Profiles that hold NaN are left out.

    Args:
        read_subints: gives the floats (subints, subbands, bins) of a slice of subints. Called in order.
        shift_bins: (subints, subbands), the left rotation that aligns each profile.
        bins: the number of phase bins.
    """
    subints, subbands = shift_bins.shape
    time_phase, freq_phase = np.empty((subints, bins)), np.zeros((subbands, bins))
    step = max(1, _BLOCK_VALUES // (subbands * bins))
    unreadable = 0
    for start in range(0, subints, step):
        rows = slice(start, min(start + step, subints))
        block = rotate_left(read_subints(rows), shift_bins[rows])
        # Sums as matrix products: several times faster than ndarray.sum on short rows.
        over_subbands, over_subints = np.ones(subbands, block.dtype), np.ones(len(block), block.dtype)
        summed = over_subbands @ block
        if not np.isfinite(summed).all():
            bad = ~np.isfinite(block).all(axis=-1)
            unreadable += int(bad.sum())
            block[bad] = 0
            summed = over_subbands @ block
        time_phase[rows] = summed
        freq_phase += (over_subints @ block.reshape(len(block), -1)).reshape(subbands, bins)
    check_unreadable_share(unreadable, subints * subbands)
    return _flatten_dead_rows(time_phase, block.dtype), _flatten_dead_rows(freq_phase, block.dtype)


def _flatten_dead_rows(panel: np.ndarray, summed_as: np.dtype) -> np.ndarray:
    """A matrix product rounds its last columns differently, which leaves a step in a sum of flat profiles."""
    first, rounding = panel[:, :1], 16 * np.finfo(summed_as).eps
    # Two bins rule out nearly every row, so the rest are seldom looked at.
    for row in np.flatnonzero(np.abs(panel[:, -1:] - first) < rounding * np.abs(first)):
        if np.ptp(panel[row]) < rounding * abs(first[row, 0]):
            panel[row] = first[row, 0]
    return panel
