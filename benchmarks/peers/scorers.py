"""Other runtimes as scorers of a model's own weights, each at its best batch size."""

import dataclasses
import functools
import importlib.util
import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from helpers.timing import seconds

from pulsar_jax import Model
from pulsar_jax.features import VIEWS, Batch, example_batch
from pulsar_jax.model.ensemble import build_ensemble
from pulsar_jax.runtime import devices
from pulsar_jax.runtime.workers import usable_cores

MODULES = {"Keras": ("keras",), "ONNX Runtime": ("onnxruntime", "onnx", "torch"), "PyTorch": ("torch",)}


@dataclasses.dataclass(frozen=True)
class Peer:
    """`place` puts views where the peer wants them, untimed. `join` waits for the results of `score`."""

    score: Callable[[Any], Any]
    place: Callable[[Batch], Mapping[str, Any]] = dict
    join: Callable[[list[Any]], np.ndarray] = np.concatenate

    def call(self, views: Batch, size: int) -> Callable[[], np.ndarray]:
        placed, starts = self.place(views), range(0, len(views["pulse_profile"]), size)
        batches = [{name: values[at : at + size] for name, values in placed.items()} for at in starts]
        return lambda: self.join([self.score(batch) for batch in batches])

    def best_batch(self, views: Batch) -> int:
        sizes = (4, 16, 64, 256) if devices.on_cpu() else (256, 1024, 4096, 20_000)
        trial = {name: values[: sizes[-1]] for name, values in views.items()}
        return min(sizes, key=lambda size: min(map(seconds, [self.call(trial, size)] * 2)))


def installed(wanted: Iterable[str]) -> list[str]:
    found = {name: all(map(importlib.util.find_spec, MODULES[name])) for name in wanted}
    for name in (name for name in found if not found[name]):
        print(f'{name} is not timed: pip install ".[benchmark]" adds it')
    return [name for name in found if found[name]]


def require_agreement(name: str, theirs: Any, ours: Any, exact: bool) -> float:
    """The difference as a share of the outputs' spread. TF32 and bfloat16 are not `exact`."""
    difference = float(np.sqrt(np.mean(np.square(np.asarray(theirs) - ours))) / np.std(ours))
    if not difference < (1e-3 if exact else 0.25):
        raise SystemExit(f"{name} gives other outputs: they differ by {difference:.2g} of their spread")
    return difference


def build(name: str, model: Model, dtype: str) -> Peer:
    builder = {"Keras": _keras, "ONNX Runtime": _onnx, "PyTorch": functools.partial(_torch, dtype=dtype)}[
        name
    ]
    return builder(model, build_ensemble(model.metadata.networks).networks)


def _keras(model: Model, networks: Mapping[str, Any]) -> Peer:
    from peers import in_keras

    return Peer(in_keras.scorer(model, networks))


def _torch(model: Model, networks: Mapping[str, Any], dtype: str) -> Peer:
    import torch

    from peers import in_torch

    # Scoring uses all of float32's digits, and only training takes TF32.
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = False
    return Peer(
        in_torch.Scorer(model, networks).to(in_torch.DEVICE, getattr(torch, dtype)),
        functools.partial(in_torch.on_device, dtype=dtype),
        lambda logits: torch.cat(logits).float().cpu().numpy(),
    )


def _onnx(model: Model, networks: Mapping[str, Any]) -> Peer:
    import onnxruntime
    import torch

    from peers import in_torch

    example, graph = example_batch(model.recipe), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            in_torch.Scorer(model, networks),
            ({name: torch.tensor(example[name]) for name in VIEWS}, {}),
            graph,
            input_names=list(VIEWS),
            dynamic_axes={name: {0: "batch"} for name in VIEWS},
            dynamo=False,
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(graph.getvalue(), options, ["CPUExecutionProvider"])
    return Peer(lambda batch: session.run(None, batch)[0])
