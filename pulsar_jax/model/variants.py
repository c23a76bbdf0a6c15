"""The views that an explanation compares. Workers make them, so this needs no JAX."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

from pulsar_jax.candidate import Candidate
from pulsar_jax.errors import CandidateError
from pulsar_jax.features import Batch, extract_many, require_views, stack_views
from pulsar_jax.inputs.loading import read_candidate
from pulsar_jax.model.twin import steady_twins
from pulsar_jax.runtime.workers import map_in_order

# Round figures for the middle of the ATNF catalogue.
TYPICAL_PERIOD_S = 0.5
TYPICAL_DM = 100.0

_BLOCK_SIZE = 16  # each is held whole, with its twin
_WORTH_WORKERS = 512


@dataclasses.dataclass(frozen=True)
class Variants:
    """The views of some candidates, as they are and with parts of their steady twins.

    A recipe works the period, the DM and each panel into several views, so each variant is extracted anew.

    Attributes:
        typical_twin: the twin at the typical period and DM.
        own_time: with the twin's frequency-phase panel.
        own_band: with the twin's time-phase panel.
    """

    typical_twin: Batch
    twin: Batch
    own_time: Batch
    own_band: Batch
    own: Batch


@dataclasses.dataclass(frozen=True)
class VariantBlock:
    """An error for each input, and the variants of those whose error is empty."""

    errors: list[str]
    variants: Variants


def load_variants(
    sources: Sequence[str | Candidate], recipe: str, needed: Sequence[str]
) -> Iterator[VariantBlock]:
    blocks = (sources[start : start + _BLOCK_SIZE] for start in range(0, len(sources), _BLOCK_SIZE))
    load = functools.partial(_load_block, recipe=recipe, needed=needed)
    return map_in_order(load, blocks, parallel=len(sources) >= _WORTH_WORKERS)


def _load_block(sources: Sequence[str | Candidate], recipe: str, needed: Sequence[str]) -> VariantBlock:
    errors = [""] * len(sources)
    candidates: dict[int, Candidate] = {}
    for position, source in enumerate(sources):
        try:
            candidates[position] = read_candidate(source) if isinstance(source, str) else source
        except CandidateError as error:
            errors[position] = error.cause

    variants = _variants(list(candidates.values()))
    # In one call, as a recipe's overhead is shared among candidates of one shape.
    extracted = iter(extract_many([variant for each in variants.values() for variant in each], recipe))
    views = {name: [next(extracted) for _ in each] for name, each in variants.items()}
    usable = []
    for row, position in enumerate(candidates):
        try:
            for each in views.values():
                require_views(each[row], needed)
            usable.append(row)
        except CandidateError as error:
            errors[position] = error.cause
    batches = {name: stack_views([each[row] for row in usable], recipe) for name, each in views.items()}
    return VariantBlock(errors, Variants(**batches))


def _variants(candidates: list[Candidate]) -> dict[str, list[Candidate]]:
    twins = steady_twins(candidates)
    pairs = list(zip(candidates, twins, strict=True))
    return {
        "typical_twin": list(map(_made_typical, twins)),
        "twin": twins,
        "own_time": [own.with_panels(freq_phase=twin.freq_phase) for own, twin in pairs],
        "own_band": [own.with_panels(time_phase=twin.time_phase) for own, twin in pairs],
        "own": candidates,
    }


def _made_typical(twin: Candidate) -> Candidate:
    dm = None if twin.dm is None else TYPICAL_DM
    return dataclasses.replace(twin, period_s=TYPICAL_PERIOD_S, dm=dm, search=None)
