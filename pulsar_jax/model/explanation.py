"""Why this score: a candidate's logit, shared among its views and its period and DM.

The start is the logit of the candidate's steady twin at a typical period and DM, which shares only its
profile. The twin then takes the candidate's period and DM. Last, the candidate's other three views are
swapped in, and each one's effect on the logit is averaged over every order (Shapley 1953).
"""

import dataclasses
import itertools
import math
from collections.abc import Callable
from types import MappingProxyType

import numpy as np

from pulsar_jax.features import VIEWS, Batch
from pulsar_jax.model.variants import TYPICAL_DM, TYPICAL_PERIOD_S, Variants

PART_TITLES = MappingProxyType(
    {
        "pulse_profile": "Pulse profile",
        "period_and_dm": "Period and DM",
        "time_phase": "Time–phase",  # noqa: RUF001
        "freq_phase": "Frequency–phase",  # noqa: RUF001
        "dm_curve": "DM curve",
    }
)
HOW_TO_READ = (
    "The first figure is the logit that a steady, broadband source with this profile would get at "
    f"P = {TYPICAL_PERIOD_S:g} s and DM = {TYPICAL_DM:g}. The others are how far the candidate's own data "
    "move it from there."
)

_SWAPPED = ("time_phase", "freq_phase", "dm_curve")
_MIXTURES = tuple(
    frozenset(parts) for size in range(len(_SWAPPED) + 1) for parts in itertools.combinations(_SWAPPED, size)
)


@dataclasses.dataclass(frozen=True)
class Explanation:
    """A logit and its parts.

    Attributes:
        effects: what each of `PART_TITLES` adds to the logit, in that order. They sum to it.
            A view that the candidate lacks has None.
    """

    logit: float
    effects: dict[str, float | None]

    def __str__(self) -> str:
        lines = [
            f"{PART_TITLES[part]:<16}{'missing' if effect is None else format(effect, '+z.1f'):>8}"
            for part, effect in self.effects.items()
        ]
        return "\n".join([*lines, f"{'Logit':<16}{self.logit:+z8.1f}"])


def explain(variants: Variants, logits_of: Callable[[Batch], np.ndarray]) -> list[Explanation | str]:
    """For each candidate, its explanation or the cause of its having none."""
    batches = [variants.typical_twin, *(_mixed(variants, own_views) for own_views in _MIXTURES)]
    joined = {view: np.concatenate([batch[view] for batch in batches]) for view in VIEWS}
    logits = np.split(logits_of(joined).astype(float), len(batches))
    by_mixture = dict(zip(_MIXTURES, logits[1:], strict=True))
    effects = {"pulse_profile": logits[0], "period_and_dm": by_mixture[frozenset()] - logits[0]}
    effects |= {part: _shapley_value(part, by_mixture) for part in _SWAPPED}

    def explanation(row: int) -> Explanation | str:
        if not all(math.isfinite(each[row]) for each in logits):
            return "its views are too extreme to give a score"
        missing = [view for view in VIEWS if np.isnan(variants.own[view][row].flat[0])]
        known: dict[str, float | None] = {part: float(values[row]) for part, values in effects.items()}
        # A lone subint is the profile itself, so whatever it adds belongs there.
        known["pulse_profile"] = float(sum(effects[part][row] for part in ("pulse_profile", *missing)))
        known |= dict.fromkeys(missing)
        return Explanation(float(by_mixture[frozenset(_SWAPPED)][row]), known)

    return [explanation(row) for row in range(len(logits[0]))]


def _mixed(variants: Variants, own_views: frozenset[str]) -> Batch:
    """The DM curve comes from the band's panel, but is swapped in apart from its other views."""
    if "time_phase" in own_views:
        twin_band, own_band = variants.own_time, variants.own
    else:
        twin_band, own_band = variants.twin, variants.own_band
    views = own_band if "freq_phase" in own_views else twin_band
    return views | {"dm_curve": (own_band if "dm_curve" in own_views else twin_band)["dm_curve"]}


def _shapley_value(part: str, logits: dict[frozenset[str], np.ndarray]) -> np.ndarray:
    others = len(_SWAPPED) - 1
    changes = [
        (logits[before | {part}] - logits[before]) / (len(_SWAPPED) * math.comb(others, len(before)))
        for before in _MIXTURES
        if part not in before
    ]
    return np.sum(changes, axis=0)
