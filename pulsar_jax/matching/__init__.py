"""Marks known pulsars, and groups the detections of one signal. Neither touches a score."""

from pulsar_jax.matching.catalogue import Catalogue, read_catalogue
from pulsar_jax.matching.groups import group_repeats
from pulsar_jax.matching.known import Matches, match_known
from pulsar_jax.matching.nearest import Nearest, nearest_pulsars
from pulsar_jax.matching.signals import Signals

__all__ = [
    "Catalogue",
    "Matches",
    "Nearest",
    "Signals",
    "group_repeats",
    "match_known",
    "nearest_pulsars",
    "read_catalogue",
]
