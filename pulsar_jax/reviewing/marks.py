"""Known pulsars and repeats among the page's entries."""

from collections.abc import Sequence

import numpy as np

from pulsar_jax.matching import Catalogue, Signals, group_repeats, match_known
from pulsar_jax.reviewing.entries import Entry, Known


def mark(entries: Sequence[Entry], catalogue: Catalogue | None) -> None:
    """Groups are made afresh, as those in a scores file do not reach into other files.

    Without a catalogue, the known pulsars stay as `score` marked them.
    """
    numbers = [(each.period_ms / 1e3, each.dm, each.ra_deg, each.dec_deg, each.logit) for each in entries]
    *columns, logits = np.array(numbers).T
    signals = Signals(*columns)
    for entry, group in zip(entries, group_repeats(signals, logits).tolist(), strict=True):
        entry.group = group or None
    if catalogue is not None:
        matches = match_known(signals, catalogue)
        for entry, *known in zip(entries, matches.name, matches.harmonic, matches.basis, strict=True):
            if entry.plots or not entry.known:  # `score` knew the position of a file that has since gone
                entry.known = Known(*known) if known[0] else None
