"""The made-up negatives of Zeng et al. (2020, section 2.2): pulsars with one view spoilt."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp

_SPOILABLE = ("dm_curve", "time_phase", "freq_phase")


def with_made_up_negatives(
    views: Mapping[str, jax.Array], labels: jax.Array, share: float, key: jax.Array
) -> dict[str, jax.Array]:
    """Replaces about that share of a batch's non-pulsars. The labels stay right."""
    chance, which_pulsar, which_view = jax.random.uniform(key, (3, len(labels)))
    rows = jnp.arange(len(labels))
    replaced = (labels == 0) & (chance < share)
    pulsar_rows = jnp.flatnonzero(labels, size=len(labels))
    pulsar = pulsar_rows[(which_pulsar * labels.sum()).astype(int)]
    spoilt_view = (len(_SPOILABLE) * which_view).astype(int)
    spoilt = {name: replaced & (spoilt_view == at) for at, name in enumerate(_SPOILABLE)}
    # A spoilt panel is the one that the non-pulsar had.
    made = {
        name: values[jnp.where(replaced & ~spoilt.get(name, jnp.bool(False)), pulsar, rows)]
        for name, values in views.items()
    }
    cut = jax.vmap(_peaking_at_zero)(views["dm_curve"][pulsar])
    return made | {"dm_curve": jnp.where(spoilt["dm_curve"][:, None], cut, made["dm_curve"])}


def _peaking_at_zero(curve: jax.Array) -> jax.Array:
    """What follows the peak, stretched to the whole length and range."""
    last, peak = len(curve) - 1, curve.argmax()
    places = jnp.linspace(peak, jnp.where(peak < last, last, 0), len(curve))
    stretched = jnp.interp(places, jnp.arange(len(curve)), curve)
    fall = (stretched - curve.max()) / jnp.maximum(jnp.ptp(stretched), 1e-12)
    return curve.max() + fall * jnp.ptp(curve)
