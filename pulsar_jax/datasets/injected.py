"""Simulated pulsars added to a survey's own candidates, to stand in for the pulsars that its labels lack."""

import contextlib
import functools
from collections.abc import Sequence
from typing import NamedTuple

from pulsar_jax import formats
from pulsar_jax.errors import CandidateError
from pulsar_jax.features import Batch, Views, extract_many, require_views, stack_views
from pulsar_jax.features.snr import best_boxcar
from pulsar_jax.inputs.loading import in_blocks
from pulsar_jax.runtime.randomness import numpy_rng
from pulsar_jax.runtime.workers import map_in_order
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.injection import can_host, inject_pulsar

_SNR_RANGE = (8, 100)
_WORTH_WORKERS = 1000


class HostsAndPulsars(NamedTuple):
    """The views of the same candidates, without and with a pulsar."""

    hosts: Batch
    pulsars: Batch


def injected_pulsars(
    paths: Sequence[str], count: int, seed: int, recipe: str, needed: Sequence[str]
) -> HostsAndPulsars:
    """Up to `count`: a host needs subbands, and a DM at which a pulsar could lie."""
    count = count if paths else 0
    hosts = numpy_rng(seed, "hosts").permutation(max(count, len(paths)))[:count]
    tasks = in_blocks([(number, paths[host % len(paths)]) for number, host in enumerate(hosts)])
    inject = functools.partial(_inject, seed, recipe, needed)
    pairs = [pair for block in map_in_order(inject, tasks, count > _WORTH_WORKERS) for pair in block]
    return HostsAndPulsars(
        hosts=stack_views([host for host, _ in pairs], recipe),
        pulsars=stack_views([pulsar for _, pulsar in pairs], recipe),
    )


def _inject(
    seed: int, recipe: str, needed: Sequence[str], tasks: Sequence[tuple[int, str]]
) -> list[Sequence[Views]]:
    pairs: list[Sequence[Views]] = []
    for number, path in tasks:
        with contextlib.suppress(CandidateError):  # reading the data has already reported it
            host = formats.read(path)
            if can_host(host):
                dice = Dice(seed, number)
                # One fainter than its host's interference is not a pulsar that anyone would find.
                snr = max(dice.log_uniform(*_SNR_RANGE), best_boxcar(host).snr)
                pair = extract_many([host, inject_pulsar(host, snr, dice)], recipe)
                for views in pair:
                    require_views(views, needed)
                pairs.append(pair)
    return pairs
