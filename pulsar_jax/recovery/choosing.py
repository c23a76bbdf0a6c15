"""Which of a survey's candidates get the injections."""

import numpy as np

from pulsar_jax.runtime.randomness import numpy_rng
from pulsar_jax.simulation.fold import NEAREST_DM
from pulsar_jax.tables.scores import Scores

MOST_HOSTS = 1000
SHORTEST_PERIOD_MS = 1
_FAINT = 20  # S/N
_PERIOD_STEP = 0.01  # in the natural logarithm


def possible_hosts(survey: Scores) -> np.ndarray:
    """The rows that a pulsar could take the place of.

    No pulsar has a DM near 0, where interference is at its strongest, or a period under a millisecond.
    A bright signal cannot be taken out without a trace, so it is used only if the survey has little else.
    """
    is_plausible = (survey.period_ms >= SHORTEST_PERIOD_MS) & ~(survey.dm < NEAREST_DM)  # a DM may be unknown
    rows = np.flatnonzero(survey.scored & np.isfinite(survey.snr) & is_plausible)
    if not rows.size:
        return rows
    return rows[survey.snr[rows] <= max(_FAINT, np.median(survey.snr[rows]))]


def choose_hosts(periods: np.ndarray, count: int, seed: int) -> np.ndarray:
    """An index into `periods` for each of `count` injections, in rising order of period.

    Candidates crowd at the periods of interference and of bright pulsars, and unknown pulsars do not. So
    each narrow range of periods gets an equal share, however many candidates it holds.
    """
    rng = numpy_rng(seed, "hosts")
    ranges = np.floor(np.log(periods) / _PERIOD_STEP)
    order = np.lexsort((rng.random(len(periods)), ranges))
    _, sizes = np.unique(ranges, return_counts=True)
    ends = np.cumsum(np.repeat(1 / sizes, sizes))
    slots = min(count, MOST_HOSTS)
    hosts = order[np.searchsorted(ends, (np.arange(slots) + rng.random()) / slots * ends[-1])]
    return hosts[np.arange(count) * slots // count]
