"""The backdrop of the period-DM overview: where all the scored candidates lie, on the page or not."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pulsar_jax.reviewing.entries import Entry
from pulsar_jax.reviewing.plots import image_of
from pulsar_jax.tables.scores import Scores

_ROWS, _COLUMNS = 56, 96
_MARGIN = 0.1  # decades


@np.errstate(all="ignore")
def overview_of(scores: Scores, entries: Sequence[Entry]) -> dict[str, Any]:
    """Its axes are log10(period in ms) and log10(1 + DM), which has a place for DM 0."""
    period_ms = np.append(scores.period_ms, [entry.period_ms for entry in entries])
    dm = np.append(scores.dm, [entry.dm for entry in entries])
    x, y = np.log10(period_ms), np.log10(1 + np.fmax(dm, 0))
    placed = np.isfinite(x + y)
    x_range = [x[placed].min() - _MARGIN, x[placed].max() + _MARGIN]
    y_range = [-_MARGIN, max(y[placed].max(), 1) + _MARGIN]
    placed[len(scores) :] = False
    counts = np.histogram2d(y[placed], x[placed], (_ROWS, _COLUMNS), (y_range, x_range))[0]
    # One candidate is a faint mark, however few there are.
    backdrop = image_of(np.log1p(counts), 0, np.log1p(max(counts.max(), 20)))
    return {"x_range": x_range, "y_range": y_range, "backdrop": backdrop}
