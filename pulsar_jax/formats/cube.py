"""Reduces a (subint, subband, bin) cube to the two panels, a cache-sized block at a time."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import numpy as np

from pulsar_jax.candidate import Candidate, check_panel_shape, check_unreadable_share
from pulsar_jax.dispersion import rotate_left
from pulsar_jax.errors import CandidateError
from pulsar_jax.formats.loudness import clipping_gains
from pulsar_jax.runtime.memory import keep_small_blocks

MAX_CUBE_VALUES = 2**30
MAX_CUBE_PROFILES = 2**23
_BLOCK_BYTES = 2**20
_LOUDEST = 4  # times the typical profile's variance
_WORTH_CLIPPING = 0.05  # of the cube's noise variance


@dataclasses.dataclass(frozen=True)
class Panels:
    time_phase: np.ndarray
    freq_phase: np.ndarray

    def __add__(self, other: "Panels") -> "Panels":
        return Panels(self.time_phase + other.time_phase, self.freq_phase + other.freq_phase)


@dataclasses.dataclass(frozen=True)
class Reduced:
    """The plain sums, and the same with loud profiles turned down, if there are any to speak of."""

    plain: Panels
    clipped: Panels | None

    def __add__(self, other: "Reduced") -> "Reduced":
        if not (self.clipped or other.clipped):
            return Reduced(self.plain + other.plain, None)
        return Reduced(
            self.plain + other.plain, (self.clipped or self.plain) + (other.clipped or other.plain)
        )

    def attach_to(self, candidate: Candidate, freqs_mhz: np.ndarray) -> Candidate:
        """Gives the candidate its `clipped` twin. The frequencies are in the cube's order."""
        if self.clipped:
            twin = dataclasses.replace(candidate, **vars(self.clipped), freqs_mhz=freqs_mhz)
            object.__setattr__(candidate, "clipped", twin)
        return candidate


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
) -> Reduced:
    """Sums a cube over each axis. Profiles that hold NaN are left out.

    Args:
        read_subints: gives the values (subints, subbands, bins) of a slice of subints.
        shift_bins: (subints, subbands), the left rotation that aligns each profile.
        bins: the number of phase bins.
        gains: (subints, subbands), a factor for each profile, in the float type to sum in. Packed
            integers are rotated as they are and scaled by the sums themselves, which saves two passes.
    """
    keep_small_blocks()
    gains = np.ones(shift_bins.shape) if gains is None else gains
    blocks = _AlignedBlocks(read_subints, shift_bins, bins, gains)
    plain = blocks.summed(gains)
    check_unreadable_share(blocks.unreadable, gains.size)
    clipping = _clipping(blocks.variances) if min(gains.shape) > 1 else None
    return Reduced(plain, None if clipping is None else blocks.summed(gains * clipping.astype(gains.dtype)))


class _AlignedBlocks:
    """A cube that is read as it is needed. Its first reading measures each profile."""

    def __init__(
        self,
        read_subints: Callable[[slice], np.ndarray],
        shift_bins: np.ndarray,
        bins: int,
        gains: np.ndarray,
    ) -> None:
        self._read_subints = read_subints
        self._shift_bins = shift_bins
        self._bins = bins
        self._gains = gains
        self._only_block: list[tuple[slice, slice, np.ndarray]] = []
        self.variances = np.zeros(gains.shape)
        self.unreadable = 0

    def summed(self, gains: np.ndarray) -> Panels:
        time_phase, freq_phase = (np.zeros((rows, self._bins)) for rows in gains.shape)
        for rows, band, block in self._only_block or self._blocks():
            time_phase[rows] += _weighted_sums(gains[rows, band], block)
            freq_phase[band] += _weighted_sums(gains[rows, band].T, block.swapaxes(0, 1))
        return Panels(
            _flatten_dead_rows(time_phase, gains.dtype), _flatten_dead_rows(freq_phase, gains.dtype)
        )

    def _blocks(self) -> Iterator[tuple[slice, slice, np.ndarray]]:
        subints, subbands = self._gains.shape
        block_profiles = max(1, _BLOCK_BYTES // (self._gains.itemsize * self._bins))
        for rows in _slices(subints, max(1, block_profiles // subbands)):
            profiles = self._read_subints(rows)
            for band in _slices(subbands, block_profiles):
                native = profiles[:, band].astype(profiles.dtype.newbyteorder("="), copy=False)
                block = rotate_left(native, self._shift_bins[rows, band])
                block = block.astype(self._gains.dtype, copy=False)
                self._measure(rows, band, block)
                if block.shape[:2] == self._gains.shape:
                    self._only_block = [(rows, band, block)]
                yield rows, band, block

    def _measure(self, rows: slice, band: slice, block: np.ndarray) -> None:
        """Also zeroes the profiles that cannot be read."""
        means = block @ _mean_weights(self._bins, block.dtype)
        if not np.isfinite(means).all():
            bad = ~np.isfinite(block).all(axis=-1)
            self.unreadable += int(np.count_nonzero(self._gains[rows, band][bad]))
            block[bad] = means[bad] = 0
        squares = np.vecdot(block, block) / self._bins
        variances = squares - means**2
        variances[variances < 64 * np.finfo(block.dtype).eps * squares] = 0  # that much is rounding
        self.variances[rows, band] = variances * np.square(self._gains[rows, band], dtype=np.float64)


@functools.lru_cache(maxsize=64)
def _mean_weights(bins: int, dtype: np.dtype) -> np.ndarray:
    return np.full(bins, 1 / bins, dtype)


def _clipping(variances: np.ndarray) -> np.ndarray | None:
    live = variances > 0
    if not live.any():
        return None
    gains, typical = clipping_gains(variances[live], _LOUDEST)
    if not (1 - gains**2) @ variances[live] > _WORTH_CLIPPING * typical * len(gains):
        return None
    clipping = np.ones(variances.shape)
    clipping[live] = gains
    return clipping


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
