"""Fills a table's columns for repeats and known pulsars. No score changes."""

import dataclasses

import numpy as np

from pulsar_jax.matching import Catalogue, Signals, group_repeats, match_known
from pulsar_jax.tables.scores import Scores


def mark(scores: Scores, catalogue: Catalogue | None) -> Scores:
    """Groups are made afresh. Without a catalogue, the known pulsars stay as they were marked."""
    signals = Signals(scores.period_ms / 1e3, scores.dm, scores.ra_deg, scores.dec_deg)
    groups = group_repeats(signals, scores.log_odds())
    scores = dataclasses.replace(scores, group=np.where(groups, groups, np.nan))
    if catalogue is None:
        return scores
    known = match_known(signals, catalogue)
    return dataclasses.replace(
        scores,
        known_pulsar=known.name,
        known_harmonic=known.harmonic,
        known_basis=known.basis,
        catalogue=np.broadcast_to(np.array(catalogue.source, object), len(scores)),
    )
