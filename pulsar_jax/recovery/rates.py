"""Recall, and how far down the list one must look, with 95% intervals."""

import dataclasses
import itertools
from collections.abc import Callable

import numpy as np

from pulsar_jax.evaluation.intervals import resample_weights, wilson_interval
from pulsar_jax.recovery.experiment import Injections
from pulsar_jax.recovery.injecting import SNR_RANGE

SNR_EDGES = (SNR_RANGE[0], 5, 6, 7, 8, 10, 12, 15, 20, 30, 50, SNR_RANGE[1])
SNR_BANDS = tuple(itertools.pairwise((SNR_RANGE[0], 6, 8, 12, SNR_RANGE[1])))
WANTED_RECALLS = (0.8, 0.9, 0.95)
_ROUND_NUMBERS = np.array([float(f"{digit}e{exponent}") for exponent in range(-5, 11) for digit in (1, 2, 5)])

Band = tuple[float, float]


@dataclasses.dataclass(frozen=True)
class Recall:
    """A row of recall.csv: the injections with `quantity` from `low` to `high`, in a band of S/N."""

    quantity: str
    low: float
    high: float
    snr_low: float
    snr_high: float
    hosts: int
    injected: int
    found: int
    recall: float
    recall_low: float
    recall_high: float


@dataclasses.dataclass(frozen=True)
class Depth:
    """A row of depth.csv: the rank by which that share of a band's injections has appeared."""

    snr_low: float
    snr_high: float
    injected: int
    recall: float
    rank: int
    rank_low: int
    rank_high: int


def recall_table(injections: Injections, threshold: float) -> list[Recall]:
    """Bins without injections are left out."""
    found = injections.score >= threshold
    hosts = _host_numbers(injections)
    bins = [(name, edges, SNR_RANGE) for name in ("snr", "measured_snr") for edges in _snr_bins()]
    for name, band in itertools.product(("period_ms", "dm", "duty_cycle"), (*SNR_BANDS, SNR_RANGE)):
        bins += [(name, edges, band) for edges in itertools.pairwise(_ROUND_NUMBERS.tolist())]
    table = []
    for name, edges, band in bins:
        inside = _inside(getattr(injections, name), edges, closed=name == "duty_cycle")
        inside &= in_band(injections, band)
        if inside.any():
            counts = len(np.unique(hosts[inside])), int(inside.sum()), int(found[inside].sum())
            table.append(Recall(name, *edges, *band, *counts, *share_of(found[inside], hosts[inside])))
    return table


def depth_table(injections: Injections) -> list[Depth]:
    hosts = _host_numbers(injections)
    table = []
    for band in (*SNR_BANDS, SNR_RANGE):
        inside = in_band(injections, band)
        if inside.any():
            table += _depths(injections.rank[inside], hosts[inside], band)
    return table


def in_band(injections: Injections, band: Band) -> np.ndarray:
    return _inside(injections.snr, band, closed=False)


def share_of(found: np.ndarray, groups: np.ndarray) -> tuple[float, float, float]:
    """The share and the ends of its interval: a bootstrap over the groups, and at least Wilson's."""
    _, numbers = np.unique(groups, return_inverse=True)
    successes, trials = np.bincount(numbers, found), np.bincount(numbers)
    ends = _bootstrap(lambda weights: weights @ successes / (weights @ trials), np.arange(len(trials)))
    low, high = wilson_interval(int(found.sum()), len(found))
    return float(found.mean()), min(low, float(ends[0])), max(high, float(ends[1]))


def _depths(ranks: np.ndarray, hosts: np.ndarray, band: Band) -> list[Depth]:
    order = np.argsort(ranks, kind="stable")
    ranks = ranks[order]

    def reached(weights: np.ndarray) -> np.ndarray:
        seen = np.cumsum(weights)
        return ranks[np.searchsorted(seen / seen[-1], WANTED_RECALLS)]

    lows, highs = _bootstrap(reached, np.unique(hosts[order], return_inverse=True)[1])
    return [
        Depth(*band, len(ranks), recall, int(rank), int(min(low, rank)), int(max(high, rank)))
        for recall, rank, low, high in zip(
            WANTED_RECALLS, reached(np.ones(len(ranks))), lows, highs, strict=True
        )
    ]


def _bootstrap(statistic: Callable[[np.ndarray], np.ndarray], groups: np.ndarray) -> np.ndarray:
    draws = [statistic(weights) for weights in resample_weights(groups)]
    return np.percentile(draws, (2.5, 97.5), axis=0, method="nearest")


def _host_numbers(injections: Injections) -> np.ndarray:
    return np.unique(injections.host, return_inverse=True)[1]


def _snr_bins() -> list[Band]:
    return list(itertools.pairwise(SNR_EDGES))


def _inside(values: np.ndarray, edges: Band, closed: bool) -> np.ndarray:
    """`closed` gives a bin its upper edge in place of its lower, as no duty cycle is over one half."""
    low, high = edges
    return (values > low) & (values <= high) if closed else (values >= low) & (values < high)
