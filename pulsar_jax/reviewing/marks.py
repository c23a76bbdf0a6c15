"""Known pulsars and repeats among the page's entries."""

from collections.abc import Sequence

import numpy as np

from pulsar_jax.matching import Catalogue
from pulsar_jax.reviewing.entries import Entry, Known
from pulsar_jax.tables import marking
from pulsar_jax.tables.scores import Scores

_COLUMNS = ("path", "logit", "period_ms", "dm", "ra_deg", "dec_deg")


def mark(entries: Sequence[Entry], catalogue: Catalogue | None) -> None:
    """Without a catalogue, the known pulsars stay as `score` marked them."""
    table = Scores.of(**{name: [getattr(entry, name) for entry in entries] for name in _COLUMNS})
    table = marking.mark(table, catalogue)
    for row, entry in enumerate(entries):
        entry.group = None if np.isnan(table.group[row]) else int(table.group[row])
        # `score` knew the position of a file that has since gone.
        if catalogue is not None and (entry.plots or not entry.known):
            known = Known(table.known_pulsar[row], table.known_harmonic[row], table.known_basis[row])
            entry.known = known if known.pulsar else None
