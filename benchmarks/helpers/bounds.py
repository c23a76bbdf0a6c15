"""The least time that a model's arithmetic and memory traffic allow on an H100. A bound is no measurement."""

import dataclasses
from unittest import mock

import jax

from pulsar_jax import Model
from pulsar_jax.features import view_shapes
from pulsar_jax.model.ensemble import build_ensemble
from pulsar_jax.runtime import devices

# NVIDIA's figures for the SXM card, without sparsity. Full float32 does not use its tensor cores.
_PEAK_FLOPS = {"float32": 67e12, "bfloat16": 989e12}
_PEAK_BYTES_PER_S = 3.35e12


@dataclasses.dataclass(frozen=True)
class Bound:
    """`unfused_bytes` is XLA's count before it fuses anything. `least_bytes` is inputs and weights."""

    flops: float
    unfused_bytes: float
    least_bytes: float
    least_s: float


def h100_bound(model: Model, dtype: str, candidates: int) -> Bound:
    """From XLA's cost analysis of the direct convolutions that an accelerator runs."""
    ensemble = build_ensemble(model.metadata.networks)
    shapes = view_shapes(model.recipe)
    views = {name: jax.ShapeDtypeStruct((candidates, *shapes[name]), "float32") for name in shapes}
    weights = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, dtype), model.params["networks"])
    variables = {
        "networks": {name: {"params": weights[name]} for name in weights},
        "stack": model.params["stack"],
    }
    with mock.patch.object(devices, "on_cpu", lambda: False):
        cost = jax.jit(lambda *given: ensemble.logits(*given)).lower(variables, views).cost_analysis()
    least_bytes = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves((weights, views)))
    least_s = max(cost["flops"] / _PEAK_FLOPS[dtype], least_bytes / _PEAK_BYTES_PER_S)
    return Bound(cost["flops"], cost["bytes accessed"], least_bytes, least_s)
