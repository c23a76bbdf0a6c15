"""What the page knows of each candidate."""

import dataclasses
import functools
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from pulsar_jax import formats
from pulsar_jax.errors import CandidateError
from pulsar_jax.features.snr import best_boxcar
from pulsar_jax.inputs import sgan_arrays
from pulsar_jax.inputs.loading import in_blocks
from pulsar_jax.reviewing.label_keys import contrast_of, label_key
from pulsar_jax.reviewing.plots import plots_of
from pulsar_jax.runtime.progress import progress
from pulsar_jax.runtime.workers import map_in_order
from pulsar_jax.tables.scores import Scores

_WORTH_WORKERS = 512
_SAME_PERIOD = 0.01  # loose enough for a spreadsheet's rounding


@dataclasses.dataclass(frozen=True)
class Known:
    pulsar: str
    harmonic: str
    basis: str


@dataclasses.dataclass
class Entry:
    """NaN means unknown. Without `plots`, `problem` says why."""

    path: str
    score: float
    logit: float
    period_ms: float
    dm: float
    snr: float
    known: Known | None
    group: int | None = None
    ra_deg: float = math.nan
    dec_deg: float = math.nan
    plots: dict[str, Any] | None = None
    problem: str = ""
    contrast: float = math.nan

    @property
    def key(self) -> str:
        """Names its label in the browser. Moving or rescoring the file does not change it."""
        # Release 0.1.0 gave the contrast as the S/N, so its scores still have it when the file has gone.
        return label_key(self._name, self.period_ms, self.dm, self.contrast if self.plots else self.snr)

    @property
    def loose_key(self) -> str:
        """Finds its label among those of its own survey, once the file has gone."""
        return label_key(self._name, self.period_ms, self.dm, math.nan)

    @property
    def _name(self) -> str:
        return os.path.abspath(self.path) if math.isnan(self.period_ms) else os.path.basename(self.path)


def load_entries(scores: Scores, rows: np.ndarray) -> list[Entry]:
    """An entry for each row, whether or not its file can still be read."""
    listed = list(map(functools.partial(_as_listed, scores), rows, scores.log_odds()[rows]))
    entries: list[Entry] = []
    with progress("drawing", len(rows)) as bar:
        for block in map_in_order(_read_block, in_blocks(listed), parallel=len(rows) >= _WORTH_WORKERS):
            entries += block
            bar.update(len(block))
    return entries


def _as_listed(scores: Scores, row: int, logit: float) -> Entry:
    known = Known(scores.known_pulsar[row], scores.known_harmonic[row], scores.known_basis[row])
    facts = scores.period_ms[row], scores.dm[row], scores.snr[row]
    return Entry(scores.path[row], scores.score[row], logit, *facts, known if known.pulsar else None)


def _read_block(entries: Sequence[Entry]) -> Sequence[Entry]:
    for entry in entries:
        try:
            _read_into(entry)
        except CandidateError as error:
            entry.problem = error.cause
    return entries


def _read_into(entry: Entry) -> None:
    if sgan_arrays.stands_for(entry.path):
        raise CandidateError("it has only .npy features, which hold no period, DM or axes")
    candidate = formats.read(entry.path)
    entry.plots, period_ms = plots_of(candidate), 1e3 * candidate.period_s
    if abs(entry.period_ms / period_ms - 1) > _SAME_PERIOD:
        entry.problem = (
            f"the file has changed since it was scored, when its period was {entry.period_ms:g} ms"
        )
    facts = period_ms, candidate.dm, best_boxcar(candidate).snr, candidate.ra_deg, candidate.dec_deg
    entry.period_ms, entry.dm, entry.snr, entry.ra_deg, entry.dec_deg = np.array(facts, float).tolist()
    entry.contrast = contrast_of(candidate)
