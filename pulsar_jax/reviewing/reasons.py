"""Why each of the page's candidates has its score."""

import logging
from collections.abc import Sequence

from pulsar_jax.model.table_rows import explain_rows
from pulsar_jax.reviewing.entries import Entry
from pulsar_jax.tables.scores import Scores

log = logging.getLogger(__name__)


def add_reasons(entries: Sequence[Entry], rows: Scores, model: str) -> None:
    for entry, explanation in zip(entries, explain_rows(rows, model), strict=True):
        if isinstance(explanation, str):
            entry.unexplained = explanation
        else:
            entry.effects = {
                part: effect and round(effect, 2) for part, effect in explanation.effects.items()
            }
    causes = [entry.unexplained for entry in entries if entry.unexplained and not entry.problem]
    if causes:
        log.warning("%d scores are not explained; for the first, %s", len(causes), causes[0])
