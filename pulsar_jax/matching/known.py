"""Matches signals to catalogued pulsars.

A pair must agree in period, DM and position, and then be too unlikely to have done so by chance.
The second test stands in for a beam size, which files do not give: a high harmonic or a distant
beam passes where the sky is empty or the DM agrees closely, and fails in a crowd.
"""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pulsar_jax.matching import sky
from pulsar_jax.matching.catalogue import Catalogue
from pulsar_jax.matching.ranges import expand_ranges
from pulsar_jax.matching.signals import Signals
from pulsar_jax.matching.tolerances import (
    EARTH_DOPPLER,
    HARMONICS,
    LOG_HARMONICS,
    TRIALS,
    dm_error,
    period_error,
)

_OBSERVED_MJD = (47_892, 66_154)  # 1990 to 2040: a candidate carries no date
_MAX_SEPARATION_DEG = 5.0
_PLAIN_SEPARATION_DEG = 1.5
_CLUSTER_DEG = 0.25
_CLUSTER_DM_SHARE = 0.05
_LEAST_DM_SHARE = 0.01
_MAX_CHANCE = 0.002
_MAX_CHANCE_UNPLACED = 0.1
_MAX_CHANCE_UNPLACED_HARMONIC = 0.03
_TIGHTENING_UNPLACED = 1 / 3
_MAX_PERIOD_SPREAD = 0.1
_ROWS_AT_ONCE = 4096
_HARMONIC_NAMES = np.array([str(ratio) for ratio in HARMONICS], object)


@dataclasses.dataclass(frozen=True, eq=False)
class Matches:
    """Strings, one for each signal, that are empty where no pulsar matches.

    Attributes:
        harmonic: the signal's period over the pulsar's, such as "1", "1/2" or "3".
        basis: "position", or "no position" for a match on period and DM alone.
    """

    name: np.ndarray
    harmonic: np.ndarray
    basis: np.ndarray


class _Pairs(NamedTuple):
    """Signals and pulsars that agree within the tolerances."""

    row: np.ndarray
    pulsar: np.ndarray
    harmonic: np.ndarray
    period_span: np.ndarray  # of the window, in log period
    period_offset: np.ndarray  # from the window's centre
    dm_share: np.ndarray  # the difference over the DM; NaN if either is unknown
    separation_deg: np.ndarray  # NaN if either position is unknown


def match_known(signals: Signals, catalogue: Catalogue) -> Matches:
    """Each signal's match depends on that signal alone."""
    matches = Matches(*np.full((3, len(signals)), "", object))
    if np.isnan(signals.period_s).all():
        return matches
    pairs = _Pairs(*map(np.concatenate, zip(*_agreeing_pairs(signals, catalogue), strict=True)))
    placed, trials = ~np.isnan(pairs.separation_deg), TRIALS[pairs.harmonic]
    chance = _rivals(pairs, catalogue) * pairs.period_span * trials
    limit = np.select(
        [placed, trials == 1], [_MAX_CHANCE, _MAX_CHANCE_UNPLACED], _MAX_CHANCE_UNPLACED_HARMONIC
    )
    # Even in a globular cluster, a pulsar's own position, DM and period, or half or twice it, must match.
    plain_deg = np.where(np.isnan(pairs.dm_share), _CLUSTER_DEG, _PLAIN_SEPARATION_DEG) / trials
    plain = (trials <= 3) & (pairs.separation_deg <= plain_deg)
    kept = np.flatnonzero(plain | (chance <= limit))
    # Windows overlap in a cluster, where the nearer period decides.
    doubt = chance * (0.1 + pairs.period_offset / pairs.period_span)
    kept = kept[np.lexsort((doubt[kept], ~plain[kept]))]
    rows, first = np.unique(pairs.row[kept], return_index=True)
    best = kept[first]
    matches.name[rows] = catalogue.name[pairs.pulsar[best]]
    matches.harmonic[rows] = _HARMONIC_NAMES[pairs.harmonic[best]]
    matches.basis[rows] = np.array(["no position", "position"], object)[placed[best].astype(int)]
    return matches


def _period_windows(catalogue: Catalogue) -> tuple[np.ndarray, np.ndarray]:
    """The centre and half-width of the log periods that each pulsar can show from Earth."""
    first, last = _OBSERVED_MJD
    days_before = np.nan_to_num(np.minimum(first - catalogue.epoch_mjd, 0), nan=first - last)
    days_after = np.nan_to_num(np.maximum(last - catalogue.epoch_mjd, 0), nan=last - first)
    centre = np.log(catalogue.period_s) + catalogue.slowing_per_day * (days_before + days_after) / 2
    slowing = np.abs(catalogue.slowing_per_day) * (days_after - days_before) / 2
    spread = slowing + EARTH_DOPPLER + catalogue.orbital_doppler + catalogue.period_error
    return centre, np.minimum(spread, _MAX_PERIOD_SPREAD)


def _agreeing_pairs(signals: Signals, catalogue: Catalogue) -> Iterator[_Pairs]:
    centre, spread = _period_windows(catalogue)
    centres = (centre[:, None] + LOG_HARMONICS).ravel()
    # A fold at a multiple of the period has pulses as sharp as the pulsar's own.
    errors = period_error(catalogue.period_s[:, None] * np.exp(np.minimum(LOG_HARMONICS, 0))).ravel()
    reach = np.repeat(spread, len(HARMONICS)) + errors
    lows, highs = centres - reach, centres + reach
    dm_errors = dm_error(catalogue.dm, catalogue.period_s)
    pulsar_directions = sky.directions(catalogue.ra_deg, catalogue.dec_deg)

    by_period = np.argsort(signals.period_s)[: np.count_nonzero(signals.period_s > 0)]
    for rows in np.split(by_period, range(_ROWS_AT_ONCE, len(by_period), _ROWS_AT_ONCE)):
        log_periods = np.log(signals.period_s[rows])
        near = np.flatnonzero((highs >= log_periods[0]) & (lows <= log_periods[-1]))
        window, at = expand_ranges(*np.searchsorted(log_periods, (lows[near], highs[near])))
        window = near[window]
        pulsar = window // len(HARMONICS)
        dm_offset = np.abs(signals.dm[rows][at] - catalogue.dm[pulsar])
        close = ~(dm_offset > (dm_errors + catalogue.dm_error)[pulsar])
        window, at, pulsar, dm_offset = window[close], at[close], pulsar[close], dm_offset[close]

        row_directions = sky.directions(signals.ra_deg[rows], signals.dec_deg[rows])
        separation = sky.separation_deg(row_directions[at], pulsar_directions[pulsar])
        separation = np.maximum(separation - catalogue.position_error_deg[pulsar], 0)
        unplaced = np.isnan(separation)
        allowed = np.where(unplaced, _TIGHTENING_UNPLACED, 1)
        half_span = spread[pulsar] + allowed * errors[window]
        period_offset = np.abs(log_periods[at] - centres[window])
        dm_agrees = dm_offset <= allowed * dm_errors[pulsar] + catalogue.dm_error[pulsar]
        agrees = np.where(
            unplaced, dm_agrees & (period_offset <= half_span), separation <= _MAX_SEPARATION_DEG
        )
        dm_share = dm_offset / np.maximum(catalogue.dm[pulsar], 1)
        harmonic = window % len(HARMONICS)
        columns = rows[at], pulsar, harmonic, 2 * half_span, period_offset, dm_share, separation
        yield _Pairs(*(column[agrees] for column in columns))


def _rivals(pairs: _Pairs, catalogue: Catalogue) -> np.ndarray:
    """About how many pulsars would suit each signal's position and DM as well as its partner does."""
    dm_share = np.nan_to_num(np.maximum(pairs.dm_share, _LEAST_DM_SHARE), nan=1)
    rivals = len(catalogue) * dm_share
    directions = sky.directions(catalogue.ra_deg, catalogue.dec_deg)
    placed = np.flatnonzero(~np.isnan(pairs.separation_deg))
    placed = placed[np.argsort(pairs.pulsar[placed])]
    pulsars, starts = np.unique(pairs.pulsar[placed], return_index=True)
    for pulsar, its_pairs in zip(pulsars, np.split(placed, starts)[1:], strict=True):
        radii = np.maximum(
            pairs.separation_deg[its_pairs] + catalogue.position_error_deg[pulsar], _CLUSTER_DEG
        )
        cosines, least_cosines = directions @ directions[pulsar], np.cos(np.radians(np.minimum(radii, 180)))
        nearby = np.flatnonzero(cosines >= least_cosines.min())
        neighbours = len(nearby) - np.searchsorted(np.sort(cosines[nearby]), least_cosines)
        # A cluster's pulsars share a DM, so that agreeing with it tells nothing.
        dm, beside = catalogue.dm[pulsar], nearby[cosines[nearby] >= np.cos(np.radians(_CLUSTER_DEG))]
        cluster_size = np.count_nonzero(np.abs(catalogue.dm[beside] - dm) <= _CLUSTER_DM_SHARE * dm)
        rivals[its_pairs] = np.maximum(neighbours * dm_share[its_pairs], cluster_size - 1)
    return rivals
