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
        columns = {
            field.name: np.asarray(getattr(self, field.name), float) for field in dataclasses.fields(self)
        }
        shapes = [column.shape for column in columns.values()]
        if len(shapes[0]) != 1 or len(set(shapes)) > 1:
            raise ValueError(f"signals need four arrays of one length, not {shapes}")
        placed = is_known_position(columns["ra_deg"], columns["dec_deg"])
        usable = {
            "period_s": np.isfinite(columns["period_s"]) & (columns["period_s"] > 0),
            "dm": np.isfinite(columns["dm"]),
            "ra_deg": placed,
            "dec_deg": placed,
        }
        for name, column in columns.items():
            is_clean = (usable[name] | np.isnan(column)).all()  # then a survey's column needs no copy
            object.__setattr__(self, name, column if is_clean else np.where(usable[name], column, np.nan))

    def __len__(self) -> int:
        return len(self.period_s)
