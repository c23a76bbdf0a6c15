"""What matching and grouping need to know of each candidate."""

import dataclasses

import numpy as np

from pulsar_jax.formats.position import is_known_position


@dataclasses.dataclass(frozen=True, eq=False)
class Signals:
    """Arrays of one length, with NaN for unknown.

    A period may be topocentric or barycentric. Positions are J2000, and a placeholder becomes NaN.
    """

    period_s: np.ndarray
    dm: np.ndarray
    ra_deg: np.ndarray
    dec_deg: np.ndarray

    def __post_init__(self) -> None:
        period_s, dm, ra_deg, dec_deg = columns = [np.asarray(each, float) for each in vars(self).values()]
        if period_s.ndim != 1 or any(column.shape != period_s.shape for column in columns):
            raise ValueError(f"signals need four arrays of one length, not {[c.shape for c in columns]}")
        placed = is_known_position(ra_deg, dec_deg)
        usable = (np.isfinite(period_s) & (period_s > 0), np.isfinite(dm), placed, placed)
        for name, column, is_usable in zip(list(vars(self)), columns, usable, strict=True):
            object.__setattr__(self, name, np.where(is_usable, column, np.nan))

    def __len__(self) -> int:
        return len(self.period_s)
