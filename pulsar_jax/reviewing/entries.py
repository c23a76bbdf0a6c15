"""What the page knows of each candidate."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pulsar_jax.errors import CandidateError
from pulsar_jax.features.snr import best_boxcar
from pulsar_jax.inputs.loading import in_blocks, read_candidate
from pulsar_jax.reviewing.label_keys import contrast_of, label_key, loose_label_key
from pulsar_jax.reviewing.plots import plots_of
from pulsar_jax.runtime.progress import progress
from pulsar_jax.runtime.workers import map_in_order
from pulsar_jax.tables.scores import Scores

FACTS = ("period_ms", "dm", "snr", "ra_deg", "dec_deg")
"""An entry has these from its file, or else from its row of the scores."""

_WORTH_WORKERS = 512
_SAME_PERIOD = 0.01  # loose enough for a spreadsheet's rounding


@dataclasses.dataclass(frozen=True)
class Known:
    pulsar: str
    harmonic: str
    basis: str
    b_name: str
    aliases: list[str]  # what else a search may call it


@dataclasses.dataclass
class Entry:
    """NaN means unknown. Without `plots`, `problem` says why."""

    path: str
    score: float
    logit: float
    period_ms: float
    dm: float
    snr: float
    ra_deg: float
    dec_deg: float
    checked: bool = False  # against a catalogue
    known: Known | None = None
    group: int | None = None
    detections: int = 1  # of this signal, in all the scores
    repeated: bool = False
    effects: dict[str, float | None] | None = None  # what each view adds to the logit
    unexplained: str = ""  # why there are none
    plots: dict[str, Any] | None = None
    problem: str = ""
    contrast: float = math.nan

    @property
    def key(self) -> str:
        """Names its label in the browser. Moving or rescoring the file does not change it."""
        # Release 0.1.0 gave the contrast as the S/N, so its scores still have it when the file has gone.
        return label_key(self.path, self.period_ms, self.dm, self.contrast if self.plots else self.snr)

    @property
    def loose_key(self) -> str:
        return loose_label_key(self.path, self.period_ms, self.dm)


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
    facts = {name: getattr(scores, name)[row] for name in FACTS}
    return Entry(scores.path[row], scores.score[row], logit, **facts)


def _read_block(entries: Sequence[Entry]) -> Sequence[Entry]:
    for entry in entries:
        try:
            _read_into(entry)
        except CandidateError as error:
            entry.problem = error.cause
    return entries


def _read_into(entry: Entry) -> None:
    candidate = read_candidate(entry.path)
    entry.plots = plots_of(candidate)
    period_ms = 1e3 * candidate.period_s
    if abs(entry.period_ms / period_ms - 1) > _SAME_PERIOD:
        entry.problem = (
            f"the file has changed since it was scored, when its period was {entry.period_ms:g} ms"
        )
    facts = period_ms, candidate.dm, best_boxcar(candidate).snr, candidate.ra_deg, candidate.dec_deg
    entry.period_ms, entry.dm, entry.snr, entry.ra_deg, entry.dec_deg = np.array(facts, float).tolist()
    entry.contrast = contrast_of(candidate)
