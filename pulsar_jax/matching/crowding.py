"""How many other pulsars a candidate could have met by chance."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulsar_jax.matching import sky

CLUSTER_DEG = 0.25
_CLUSTER_DM_SHARE = 0.05
_CELLS_PER_E_FOLD = 7
_RADII_DEG = np.geomspace(CLUSTER_DEG, 32, 22)
# Distance is weaker evidence than the count suggests: the beam could have had any size.
_RIVALS_PER_NEIGHBOUR = 80


def share_alike(period_s: np.ndarray, dm: np.ndarray) -> np.ndarray:
    """For each pulsar, the share of all that lie within a factor of about 1.6 in both period and DM."""
    logs = np.log([period_s, np.fmax(dm, 1)])
    cells = ((logs - logs.min(axis=1, keepdims=True)) * _CELLS_PER_E_FOLD).astype(int)
    counts = np.zeros(cells.max(axis=1) + 1)
    np.add.at(counts, tuple(cells), 1)
    windows = sliding_window_view(np.pad(counts, _CELLS_PER_E_FOLD // 2), (_CELLS_PER_E_FOLD,) * 2)
    return windows.sum(axis=(2, 3))[tuple(cells)] / len(period_s)


class Crowding:
    """Counts each pulsar's neighbours when they are first needed."""

    def __init__(self, ra_deg: np.ndarray, dec_deg: np.ndarray, dm: np.ndarray) -> None:
        self._directions, self._dm = sky.directions(ra_deg, dec_deg), dm
        # The last column is for a greater or an unknown distance.
        self._neighbours = np.full((len(dm), len(_RADII_DEG) + 1), np.inf)
        self._cluster_mates = np.full(len(dm), -1)

    def rivals(self, pulsar: np.ndarray, separation_deg: np.ndarray, whole_sky: int) -> np.ndarray:
        """Grows with the pulsars within that distance, up to `whole_sky`, as for an unknown distance."""
        self._count(pulsar)
        neighbours = self._neighbours[pulsar, np.searchsorted(_RADII_DEG, separation_deg)]
        return np.minimum(_RIVALS_PER_NEIGHBOUR * np.maximum(neighbours, 1), whole_sky)

    def cluster_mates(self, pulsar: np.ndarray) -> np.ndarray:
        """The others that share its position and DM, as in a globular cluster."""
        self._count(pulsar)
        return self._cluster_mates[pulsar]

    def _count(self, pulsars: np.ndarray) -> None:
        least_cosines = np.cos(np.radians(_RADII_DEG))
        for pulsar in np.unique(pulsars[self._cluster_mates[pulsars] < 0]):
            cosines, dm = self._directions @ self._directions[pulsar], self._dm[pulsar]
            nearby = np.sort(cosines[cosines >= least_cosines[-1]])
            self._neighbours[pulsar, :-1] = len(nearby) - np.searchsorted(nearby, least_cosines)
            alike = np.abs(self._dm[cosines >= least_cosines[0]] - dm) <= _CLUSTER_DM_SHARE * dm
            self._cluster_mates[pulsar] = max(np.count_nonzero(alike) - 1, 0)
