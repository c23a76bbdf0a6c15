"""Hosts' paths to the views of the pulsars injected into them, in blocks that workers can take."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Generator, Sequence

from pulsar_jax import formats
from pulsar_jax.errors import CandidateError
from pulsar_jax.features import Batch, Views, extract_with_snr, require_views, stack_views
from pulsar_jax.inputs.loading import BLOCK_SIZE
from pulsar_jax.recovery.hosts import Host
from pulsar_jax.runtime.workers import map_in_order
from pulsar_jax.simulation.dice import Dice

SNR_RANGE = (4.0, 100.0)
_WORTH_WORKERS = 2000  # injections
_VALUES_AT_ONCE = 2**19  # of panels awaiting the recipe


@dataclasses.dataclass(frozen=True)
class Order:
    """The injections that one host is to get. Each one's number fixes its random draws."""

    path: str
    numbers: Sequence[int]


@dataclasses.dataclass(frozen=True)
class Trial:
    """One injected pulsar. `measured_snr` is what the `snr` column of a scores table would say of it."""

    number: int
    host: str
    snr: float
    period_ms: float
    dm: float
    duty_cycle: float
    measured_snr: float


@dataclasses.dataclass(frozen=True)
class InjectedBlock:
    """Trials, their views, and why each host that gave none failed."""

    trials: list[Trial]
    views: Batch
    failures: dict[str, str]


def inject_blocks(orders: Sequence[Order], recipe: str, seed: int) -> Generator[InjectedBlock, None, None]:
    total = sum(len(order.numbers) for order in orders)
    inject = functools.partial(_inject_block, recipe=recipe, seed=seed)
    return map_in_order(inject, _in_blocks(orders), parallel=total >= _WORTH_WORKERS)


def _in_blocks(orders: Sequence[Order]) -> Generator[list[Order], None, None]:
    """A host is split between blocks only if it would fill more than one."""
    block: list[Order] = []
    for order in orders:
        for start in range(0, len(order.numbers), BLOCK_SIZE):
            block.append(Order(order.path, order.numbers[start : start + BLOCK_SIZE]))
            if sum(len(each.numbers) for each in block) >= BLOCK_SIZE:
                yield block
                block = []
    if block:
        yield block


def _inject_block(orders: list[Order], recipe: str, seed: int) -> InjectedBlock:
    made: list[tuple[Trial, Views]] = []
    failures = {}
    for order in orders:
        try:
            made += list(_inject(order, recipe, seed))
        except CandidateError as error:
            failures[order.path] = " ".join(error.cause.split())
    views = stack_views([each for _, each in made], recipe)
    return InjectedBlock([trial for trial, _ in made], views, failures)


def _inject(order: Order, recipe: str, seed: int) -> Generator[tuple[Trial, Views], None, None]:
    candidate = formats.read(order.path)
    host = Host(candidate, Dice(seed, order.numbers[0], 0))
    period_ms = 1e3 * candidate.period_s
    dm = math.nan if candidate.dm is None else candidate.dm
    waiting = iter(order.numbers)
    while numbers := list(itertools.islice(waiting, max(1, _VALUES_AT_ONCE // host.values))):
        dice = [Dice(seed, number, 1) for number in numbers]
        pulsars = [host.inject(each.log_uniform(*SNR_RANGE), each) for each in dice]
        views, boxcars = extract_with_snr([pulsar.candidate for pulsar in pulsars], recipe)
        for number, pulsar, its_views, boxcar in zip(numbers, pulsars, views, boxcars, strict=True):
            require_views(its_views, needed=())
            trial = Trial(number, order.path, pulsar.snr, period_ms, dm, pulsar.duty_cycle, boxcar.snr)
            yield trial, its_views
