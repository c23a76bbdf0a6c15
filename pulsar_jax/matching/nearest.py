"""Finds the catalogued pulsar to compare a candidate with, whether or not the two match."""

import dataclasses

import numpy as np

from pulsar_jax.matching import sky
from pulsar_jax.matching.catalogue import Catalogue
from pulsar_jax.matching.ranges import slices
from pulsar_jax.matching.signals import Signals

_ROWS_AT_ONCE = 256


@dataclasses.dataclass(frozen=True, eq=False)
class Nearest:
    """Arrays with an entry for each signal.

    Attributes:
        row: of the catalogue, or -1 where there is nothing to compare.
        separation_deg: NaN unless `on_sky`.
        on_sky: false where, for want of a position, the pulsar is the nearest in period and DM.
    """

    row: np.ndarray
    separation_deg: np.ndarray
    on_sky: np.ndarray


def nearest_pulsars(signals: Signals, catalogue: Catalogue) -> Nearest:
    """Compares every signal with every pulsar, so it is meant for a shortlist."""
    directions = sky.directions(signals.ra_deg, signals.dec_deg)
    pulsar_directions = sky.directions(catalogue.ra_deg, catalogue.dec_deg)
    on_sky = ~np.isnan(signals.ra_deg) & ~np.isnan(catalogue.ra_deg).all()
    nearest = np.full(len(signals), -1)
    for rows in slices(len(signals), _ROWS_AT_ONCE):
        distances = np.where(
            on_sky[rows, None],
            1 - directions[rows] @ pulsar_directions.T,
            _distances_in_period_and_dm(signals.period_s[rows, None], signals.dm[rows, None], catalogue),
        )
        closest = np.nan_to_num(distances, nan=np.inf).argmin(axis=1)
        nearest[rows] = np.where(np.isnan(distances).all(axis=1), -1, closest)
    return Nearest(nearest, sky.separation_deg(directions, pulsar_directions[nearest]), on_sky)


def _distances_in_period_and_dm(period_s: np.ndarray, dm: np.ndarray, catalogue: Catalogue) -> np.ndarray:
    """As fractions. An unknown DM counts as a large difference."""
    dm_distance = np.log1p(np.maximum(dm, 0)) - np.log1p(catalogue.dm)
    return np.hypot(np.log(period_s / catalogue.period_s), np.nan_to_num(dm_distance, nan=1))
