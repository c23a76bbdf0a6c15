"""The one record that every file format and the simulator reduce to."""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from pulsar_jax.errors import CandidateError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from pulsar_jax.shortlisting.single import ModelOrPath

MIN_BINS = 4
MAX_BINS = 16_384
MAX_ROWS = 65_536
MAX_PANEL_VALUES = 2**24


@dataclasses.dataclass(frozen=True, eq=False)
class PrepfoldSearch:
    """What the papers' recipes need to retrace prepfold's DM search."""

    fold_period_s: float
    subband_shift_bins: np.ndarray  # (subbands,): the left rotation that dedispersed each one
    dm_half_span: float | None


@dataclasses.dataclass(frozen=True, eq=False)
class Candidate:
    """A folded candidate at its best period and DM.

    Panels may have any scale and offset. A dead row is flat. None means unknown.

    Attributes:
        time_phase: (subints, bins), summed over frequency.
        freq_phase: (subbands, bins), summed over time and dedispersed. None for a time-series fold.
        freqs_mhz: (subbands,). Rows are put in order of rising frequency on construction.
        clipped: for a file whose cube has loud profiles, the same candidate with those turned down.
    """

    time_phase: np.ndarray
    freq_phase: np.ndarray | None
    freqs_mhz: np.ndarray | None
    period_s: float
    dm: float | None
    duration_s: float | None = None
    ra_deg: float | None = None
    dec_deg: float | None = None
    search: PrepfoldSearch | None = None
    # Not an argument, so that `dataclasses.replace` cannot pair new panels with these.
    clipped: "Candidate | None" = dataclasses.field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if not 1e-5 <= self.period_s <= 1e6:
            raise CandidateError(f"the period is {self.period_s:g} s, outside 1e-05 to 1e+06 s")
        if self.dm is not None and not abs(self.dm) <= 1e5:
            raise CandidateError(f"the DM is {self.dm:g}, outside -100000 to 100000")
        if self.duration_s is not None and not 0 < self.duration_s < math.inf:
            self._set(duration_s=None)
        self._set(time_phase=_checked_panel(self.time_phase, "time-phase"))
        if self.freq_phase is not None:
            self._set_band(_checked_panel(self.freq_phase, "frequency-phase"))

    def _set_band(self, panel: np.ndarray) -> None:
        if panel.shape[1] != self.bins:
            raise CandidateError(f"the panels have {self.bins} and {panel.shape[1]} phase bins")
        freqs = np.asarray(self.freqs_mhz, dtype=np.float64)
        if freqs.shape != panel.shape[:1]:
            raise CandidateError(f"there are {freqs.size} frequencies for {len(panel)} subbands")
        if len(panel) == 1:
            return self._set(freq_phase=None, freqs_mhz=None)
        if not (1 <= freqs.min() < freqs.max() <= 1e6):
            raise CandidateError(
                f"the frequencies run from {freqs.min():g} to {freqs.max():g} MHz, "
                "which is not a band within 1 to 1e+06 MHz"
            )
        if self.dm is None:
            raise CandidateError("the subbands come without a DM")
        order = slice(None) if (freqs[1:] >= freqs[:-1]).all() else np.argsort(freqs, kind="stable")
        self._set(freq_phase=panel[order], freqs_mhz=freqs[order])

    def _set(self, **fields: object) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    @property
    def bins(self) -> int:
        return self.time_phase.shape[1]

    @property
    def missing_views(self) -> tuple[str, ...]:
        """The views that no recipe can make of it."""
        without_subints = ("time_phase",) if len(self.time_phase) < 2 else ()
        return without_subints + (("freq_phase", "dm_curve") if self.freq_phase is None else ())

    @property
    def profile(self) -> np.ndarray:
        return self.time_phase.sum(axis=0)

    def plot(self, model: "ModelOrPath" = "default", title: str = "Candidate") -> "Figure":
        """A shortlist's page as a Matplotlib figure: the four plots, the numbers, and why this score.

        `model` is a Model, or anything that `load_model` takes.
        """
        from pulsar_jax.shortlisting.single import plot_candidate

        return plot_candidate(self, model, title)

    def with_panels(self, **panels: np.ndarray | None) -> "Candidate":
        """As `dataclasses.replace`, but a panel that stays keeps its clipped form."""
        changed = dataclasses.replace(self, **panels)  # type: ignore[arg-type]
        if self.clipped:
            changed._set(clipped=self.clipped.with_panels(**panels))
        return changed


def check_panel_shape(rows: int, bins: int) -> None:
    """Refuses absurd sizes. Readers call it before they allocate."""
    if not MIN_BINS <= bins <= MAX_BINS:
        raise CandidateError(f"{bins} phase bins is outside the limit of {MIN_BINS} to {MAX_BINS}")
    if not 1 <= rows <= MAX_ROWS:
        raise CandidateError(f"{rows} subints or subbands is outside the limit of 1 to {MAX_ROWS}")
    if rows * bins > MAX_PANEL_VALUES:
        raise CandidateError(f"a panel of {rows} x {bins} is over the limit of {MAX_PANEL_VALUES} values")


def check_unreadable_share(unreadable: int, total: int) -> None:
    """A few NaN rows are masked. When most are, what is left is not the candidate."""
    if 2 * unreadable > total:
        raise CandidateError(f"{unreadable} of {total} profiles hold NaN or infinite values")


def _checked_panel(values: np.ndarray, name: str) -> np.ndarray:
    if np.ndim(values) != 2:
        raise CandidateError(f"the {name} panel has shape {np.shape(values)}, not (rows, bins)")
    check_panel_shape(*np.shape(values))
    panel = np.asarray(values, dtype=np.float64)
    if not np.isfinite(panel).all():
        readable = np.isfinite(panel).all(axis=1, keepdims=True)
        check_unreadable_share(int((~readable).sum()), len(panel))
        panel = np.where(readable, panel, 0.0)
    if (panel == panel[:, :1]).all():
        raise CandidateError(f"the {name} panel is all zero or constant")
    return panel
