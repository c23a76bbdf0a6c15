"""Simulated pulsars added to a survey's own candidates, to stand in for the pulsars that its labels lack."""

import contextlib
import functools
from collections.abc import Sequence

import numpy as np

from pulsar_jax import formats
from pulsar_jax.errors import CandidateError
from pulsar_jax.features import Batch, extract_many, require_views, stack_views
from pulsar_jax.features.snr import best_boxcar
from pulsar_jax.inputs.loading import in_blocks
from pulsar_jax.runtime.randomness import numpy_rng
from pulsar_jax.runtime.workers import map_in_order
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.injection import can_host, inject_pulsar

_SNR_RANGE = (8, 100)
_WORTH_WORKERS = 1000


def injected_pulsars(
    paths: Sequence[str], count: int, seed: int, recipe: str, needed: Sequence[str]
) -> Batch:
    """Up to `count`: a host needs subbands, and a DM at which a pulsar could lie."""
    if not paths:
        return stack_views([], recipe)
    hosts = numpy_rng(seed, "hosts").permutation(max(count, len(paths)))[:count] % len(paths)
    tasks = in_blocks([(number, paths[host]) for number, host in enumerate(hosts)])
    inject = functools.partial(_inject, seed, recipe, needed)
    batches = list(map_in_order(inject, tasks, count > _WORTH_WORKERS))
    return {view: np.concatenate([batch[view] for batch in batches]) for view in batches[0]}


def _inject(seed: int, recipe: str, needed: Sequence[str], tasks: Sequence[tuple[int, str]]) -> Batch:
    views = []
    for number, path in tasks:
        with contextlib.suppress(CandidateError):  # reading the data has already reported it
            host = formats.read(path)
            if can_host(host):
                dice = Dice(seed, number)
                # One fainter than its host's interference is not a pulsar that anyone would find.
                snr = max(dice.log_uniform(*_SNR_RANGE), best_boxcar(host).snr)
                (made,) = extract_many([inject_pulsar(host, snr, dice)], recipe)
                require_views(made, needed)
                views.append(made)
    return stack_views(views, recipe)
