"""An index of signals by sky cell and period."""

import numpy as np

from pulsar_jax.matching import sky
from pulsar_jax.matching.ranges import expand_ranges, slices
from pulsar_jax.matching.signals import Signals
from pulsar_jax.matching.sky_cells import assign_cells
from pulsar_jax.matching.tolerances import period_error_between_folds

MAX_SEPARATION_DEG = 2.0
MAX_LOG_PERIOD = 25
_TERRESTRIAL_DM = 2.0
_CELL_STRIDE = 64.0  # over twice MAX_LOG_PERIOD and a harmonic, so that one cell's keys never reach the next
_LINE_SIGNALS, _LINE_SURROUNDINGS = 10, 10
_MAX_CELLS = 2**13
_AT_ONCE = 2**16


def key_of(cells: np.ndarray | int, log_periods: np.ndarray) -> np.ndarray:
    return cells * _CELL_STRIDE + log_periods


class PeriodIndex:
    """Signals are numbered as in `rows`, and each is filed in every cell that it is near.

    Attributes:
        searched: (signals, 1 or 2), the cells that hold all of a signal's neighbours.
        keys: of the filings, in order, and then infinity.
        filed: the signal of each filing.
        in_line: which filings lie in a spike of many signals at one period, such as the mains.
    """

    def __init__(self, signals: Signals, rows: np.ndarray) -> None:
        self._signals, self._rows = signals, rows
        self.log_period, self.dm = np.log(signals.period_s[rows]), signals.dm[rows]
        self.terrestrial = self.dm < _TERRESTRIAL_DM
        self.dm[self.terrestrial] = 0
        unplaced = np.isnan(signals.ra_deg)[rows] & ~self.terrestrial
        self._mixed = bool(unplaced.any() and not unplaced.all())
        self.searched = np.empty((len(rows), 1 + self._mixed), np.int16)
        self.filed, cell_ends = self._file()
        self.keys = np.full(len(self.filed) + 1, np.inf)
        self.in_line = np.zeros(len(self.keys), bool)
        for cell in np.flatnonzero(np.diff(cell_ends, prepend=0)).tolist():
            self._sort_cell(cell, slice(cell_ends[cell - 1] if cell else 0, cell_ends[cell]))

    def directions(self, numbers: np.ndarray | slice) -> np.ndarray:
        rows = self._rows[numbers]
        directions = sky.directions(self._signals.ra_deg[rows], self._signals.dec_deg[rows])
        # Undispersed interference is the same signal wherever the telescope points.
        directions[self.terrestrial[numbers]] = (0, 0, 1)
        return directions

    def _file(self) -> tuple[np.ndarray, np.ndarray]:
        """Signals in order of cell, and where each cell ends. A counting sort needs no second copy."""
        parts, sizes = [], np.zeros(_MAX_CELLS, int)
        for part in slices(len(self.dm), _AT_ONCE):
            numbers, cells, self.searched[part] = assign_cells(
                self.directions(part), MAX_SEPARATION_DEG, self._mixed
            )
            used, counts = np.unique(cells, return_counts=True)
            parts.append((part.start + numbers[np.argsort(cells, kind="stable")], used, counts))
            sizes[used] += counts
        filed, ends = np.empty(sizes.sum(), np.int32), np.cumsum(sizes) - sizes
        for numbers, used, counts in parts:
            filed[expand_ranges(ends[used], ends[used] + counts)[1]] = numbers
            ends[used] += counts
        return filed, ends

    def _sort_cell(self, cell: int, filings: slice) -> None:
        log_periods = self.log_period[self.filed[filings]]
        order = np.argsort(log_periods)
        log_periods = log_periods[order]
        self.filed[filings] = self.filed[filings][order]
        self.keys[filings] = key_of(cell, log_periods)
        for part in slices(len(order), _AT_ONCE):
            self.in_line[filings][part] = _lie_in_a_line(log_periods[part], log_periods)


def _lie_in_a_line(some: np.ndarray, log_periods: np.ndarray) -> np.ndarray:
    def count_within(reach: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return np.searchsorted(log_periods, centres + reach) - np.searchsorted(log_periods, centres - reach)

    reach = period_error_between_folds(np.exp(some))
    inside = count_within(reach, some)
    in_line = inside >= _LINE_SIGNALS
    in_line[in_line] = 2 * inside[in_line] > count_within(_LINE_SURROUNDINGS * reach[in_line], some[in_line])
    return in_line
