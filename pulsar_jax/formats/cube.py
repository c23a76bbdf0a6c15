"""Reduces a (subint, subband, bin) cube to the two panels, a cache-sized block at a time."""

from collections.abc import Callable

import numpy as np

from pulsar_jax.candidate import check_panel_shape, check_unreadable_share
from pulsar_jax.dispersion import rotate_left
from pulsar_jax.errors import CandidateError

MAX_CUBE_VALUES = 2**30
MAX_CUBE_PROFILES = 2**23
_BLOCK_BYTES = 2**20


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
    read_subints: Callable[[slice], np.ndarray],
    shift_bins: np.ndarray,
    bins: int,
    gains: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the time-phase and frequency-phase panels. Profiles that hold NaN are left out.

    Args:
        read_subints: gives the values (subints, subbands, bins) of a slice of subints. Called in order.
        shift_bins: (subints, subbands), the left rotation that aligns each profile.
        bins: the number of phase bins.
        gains: (subints, subbands), a factor for each profile, in the float type to sum in. Packed
            integers are rotated as they are and scaled by the sums themselves, which saves two passes.
    """
    subints, subbands = shift_bins.shape
    gains = np.ones(shift_bins.shape) if gains is None else gains
    time_phase, freq_phase = np.zeros((subints, bins)), np.zeros((subbands, bins))
    block_profiles = max(1, _BLOCK_BYTES // (gains.itemsize * bins))
    unreadable = 0
    for rows in _slices(subints, max(1, block_profiles // subbands)):
        profiles = read_subints(rows)
        for band in _slices(subbands, block_profiles):
            native = profiles[:, band].astype(profiles.dtype.newbyteorder("="), copy=False)
            block = rotate_left(native, shift_bins[rows, band]).astype(gains.dtype, copy=False)
            factors = gains[rows, band]
            summed = _weighted_sums(factors, block)
            if native.dtype.kind == "f" and not np.isfinite(summed).all():
                bad = ~np.isfinite(block).all(axis=-1)
                unreadable += int(np.count_nonzero(factors[bad]))
                block[bad] = 0
                summed = _weighted_sums(factors, block)
            time_phase[rows] += summed
            freq_phase[band] += _weighted_sums(factors.T, block.swapaxes(0, 1))
    check_unreadable_share(unreadable, subints * subbands)
    return _flatten_dead_rows(time_phase, gains.dtype), _flatten_dead_rows(freq_phase, gains.dtype)


def _slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def _weighted_sums(factors: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Over the middle axis, as matrix products: several times faster than ndarray.sum on short rows."""
    return factors * block[:, 0] if block.shape[1] == 1 else (factors[:, None] @ block)[:, 0]


def _flatten_dead_rows(panel: np.ndarray, summed_as: np.dtype) -> np.ndarray:
    """A matrix product rounds its last columns differently, which leaves a step in a sum of flat profiles."""
    first, rounding = panel[:, :1], 16 * np.finfo(summed_as).eps
    # Two bins rule out nearly every row, so the rest are seldom looked at.
    for row in np.flatnonzero(np.abs(panel[:, -1:] - first) < rounding * np.abs(first)):
        if np.ptp(panel[row]) < rounding * abs(first[row, 0]):
            panel[row] = first[row, 0]
    return panel
