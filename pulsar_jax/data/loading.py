"""Inputs to features, in blocks that workers can take."""

import contextlib
import dataclasses
import functools
import logging
import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from pulsar_jax import formats
from pulsar_jax.candidate import Candidate
from pulsar_jax.data import sgan_arrays
from pulsar_jax.errors import CandidateError
from pulsar_jax.features import Batch, Views, extract_with_snr, require_views, stack_views
from pulsar_jax.output import progress
from pulsar_jax.workers import map_in_order

T = TypeVar("T")

BLOCK_SIZE = 128
_WORTH_WORKERS = 4 * BLOCK_SIZE
_VALUES_AT_ONCE = (
    2**18
)  # of panels awaiting the recipe: enough to share its overhead, and few enough for cache

log = logging.getLogger(__name__)


@dataclasses.dataclass
class Row:
    """What is known of one input. An `error` means that it has no score."""

    path: str
    error: str = ""
    period_s: float | None = None
    dm: float | None = None
    snr: float | None = None
    duty_cycle: float | None = None
    logit: float | None = None
    ra_deg: float | None = None
    dec_deg: float | None = None
    missing_views: str = ""


@dataclasses.dataclass(frozen=True)
class Block:
    """A row for each input, and the views of those without an error."""

    rows: list[Row]
    views: Batch

    @property
    def readable(self) -> list[Row]:
        return [row for row in self.rows if not row.error]


def in_blocks(items: Sequence[T]) -> list[Sequence[T]]:
    return [items[start : start + BLOCK_SIZE] for start in range(0, len(items), BLOCK_SIZE)]


def load_blocks(
    blocks: Sequence[Sequence[str | Candidate]], recipe: str, needed: Sequence[str] = ()
) -> Generator[Block, None, None]:
    """Reads ahead of the caller when there is enough to read. `needed` views must be present."""
    load = functools.partial(_load_block, recipe=recipe, needed=needed)
    return map_in_order(load, blocks, parallel=sum(map(len, blocks)) >= _WORTH_WORKERS)


def load_readable(paths: Sequence[str], recipe: str) -> Iterator[tuple[list[str], Batch]]:
    """Names and views, leaving out with a warning whatever cannot be read."""
    with progress("reading", len(paths)) as bar:
        for block in load_blocks(in_blocks(paths), recipe):
            log_errors(block.rows)
            bar.update(len(block.rows))
            yield [row.path for row in block.readable], block.views


def log_errors(rows: Iterable[Row]) -> None:
    for row in rows:
        if row.error:
            log.warning("left out %s: %s", row.path, row.error)


def _load_block(inputs: Sequence[str | Candidate], recipe: str, needed: Sequence[str]) -> Block:
    rows = [Row("" if isinstance(source, Candidate) else source) for source in inputs]
    views: dict[int, Views] = {}
    waiting: dict[int, Candidate] = {}
    waiting_values = 0
    for position, (source, row) in enumerate(zip(inputs, rows, strict=True)):
        with _errors_into(row):
            if isinstance(source, str) and (arrays := sgan_arrays.stands_for(source)):
                views[position] = sgan_arrays.read_views(arrays, recipe)
            else:
                waiting[position] = candidate = formats.read(source) if isinstance(source, str) else source
                row.period_s, row.dm = candidate.period_s, candidate.dm
                row.ra_deg, row.dec_deg = candidate.ra_deg, candidate.dec_deg
                row.missing_views = " ".join(candidate.missing_views)
                waiting_values += candidate.time_phase.size + np.size(candidate.freq_phase)  # type: ignore[arg-type]
        if waiting_values > _VALUES_AT_ONCE or row is rows[-1]:
            extracted, boxcars = extract_with_snr(list(waiting.values()), recipe)
            for at, made, boxcar in zip(waiting, extracted, boxcars, strict=True):
                views[at] = made
                if math.isfinite(boxcar.snr):
                    rows[at].snr, rows[at].duty_cycle = boxcar
            waiting, waiting_values = {}, 0
    for position, loaded in views.items():
        with _errors_into(rows[position]):
            require_views(loaded, needed)
    return Block(rows, stack_views([views[at] for at, row in enumerate(rows) if not row.error], recipe))


@contextlib.contextmanager
def _errors_into(row: Row) -> Iterator[None]:
    try:
        yield
    except CandidateError as error:
        row.error = " ".join(error.cause.split())
