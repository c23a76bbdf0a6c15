"""A run's state: every network's training state, and the best that each has been on validation."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from pulsar_jax import devices
from pulsar_jax.data.splits import Part, Splits
from pulsar_jax.errors import InputError
from pulsar_jax.features import Batch
from pulsar_jax.models import build_ensemble
from pulsar_jax.randomness import device_key, host_rng
from pulsar_jax.training.batches import BatchSampler
from pulsar_jax.training.config import Config
from pulsar_jax.training.method import Method, State
from pulsar_jax.training.sgan import Sgan
from pulsar_jax.training.supervised import Supervised

_METHODS: dict[str, Callable[..., Method]] = {"sgan": Sgan.from_config, "supervised": Supervised.from_config}
_EVALUATION_BLOCK = 4096


class Trainer:
    """`state` is all that a checkpoint must hold, and is the same after a resume as without one."""

    def __init__(self, config: Config, splits: Splits) -> None:
        if config["method"] not in _METHODS:
            raise InputError(f"unknown method {config['method']!r}: choose from {', '.join(_METHODS)}")
        if config["batch_size"] % (2 * devices.count()):
            raise InputError(f"batch_size must be a multiple of {2 * devices.count()}, twice the devices")
        self.config, self.splits = config, splits
        self.networks = build_ensemble(config["networks"]).networks
        self.steps_per_epoch = max(1, (len(splits.labelled) + len(splits.unlabelled)) // config["batch_size"])
        self.total_steps = config["epochs"] * self.steps_per_epoch
        self.methods = {
            name: _METHODS[config["method"]](network, name, config, self.total_steps)
            for name, network in self.networks.items()
        }
        self._sampler = BatchSampler(splits, config["seed"])
        self._keys = {name: device_key(config["seed"], f"train {name}") for name in self.methods}
        self.state: dict[str, Any] = {}

    def start(self) -> None:
        self.adopt(self._whole_state(lambda method, key: _jitted_init(method)(key)))

    def blank_state(self) -> dict[str, Any]:
        """Zeros in the state's shape, to restore into."""
        shapes = self._whole_state(lambda method, key: jax.eval_shape(method.init, key))
        return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)

    def adopt(self, state: dict[str, Any]) -> None:
        self.state = {**state, "training": devices.replicate(state["training"])}

    def _whole_state(self, init: Callable[[Method, jax.Array], State]) -> dict[str, Any]:
        seed = self.config["seed"]
        training = {
            name: init(method, device_key(seed, f"init {name}")) for name, method in self.methods.items()
        }
        best = {
            name: {
                "params": jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), state["params"]),
                "logits": np.zeros(len(self.splits.validation), np.float32),
                "epoch": np.zeros((), np.int32),
            }
            for name, state in training.items()
        }
        return {"training": training, "best": best, "loss_sums": self._zero_loss_sums()}

    def _zero_loss_sums(self) -> dict[str, dict[str, np.ndarray]]:
        return {name: {loss: np.zeros(()) for loss in method.losses} for name, method in self.methods.items()}

    def step(self, step: int) -> None:
        """Raises FloatingPointError when a loss or a parameter is no longer finite."""
        batches = {
            name: devices.split(method.batch(self._sampler, step)) for name, method in self.methods.items()
        }

        def advance(name: str) -> tuple[State, Any]:
            state, key = self.state["training"][name], self._keys[name]
            return _jitted_step(self.methods[name])(state, batches[name], key, np.int32(step))

        results = dict(zip(self.methods, map(advance, self.methods), strict=True))
        for name, (state, report) in results.items():
            losses, finite = jax.device_get(report)
            if not finite:
                raise FloatingPointError(f"the loss of {name} is not finite at step {step + 1}")
            self.state["training"][name] = state
            for loss, value in losses.items():
                self.state["loss_sums"][name][loss] = self.state["loss_sums"][name][loss] + value

    def finish_epoch(self, epoch: int) -> dict[str, dict[str, float]]:
        """Validates each network, keeps it if it is its best yet, and gives the epoch's figures."""
        record, labels = {}, self.splits.validation.labels
        for name, network in self.networks.items():
            params, best = self.state["training"][name]["params"], self.state["best"][name]
            chunk_logits = functools.partial(_logits, network, params)
            logits = part_logits(
                functools.partial(devices.map_in_chunks, chunk_logits), self.splits.validation
            )
            if not np.isfinite(logits).all():
                raise FloatingPointError(f"the validation loss of {name} is not finite in epoch {epoch}")
            accuracy, loss = balanced_accuracy_and_loss(logits, labels)
            if not best["epoch"] or self._merit(logits) > self._merit(best["logits"]):
                best.update(
                    params=jax.tree.map(np.array, params), logits=logits, epoch=np.array(epoch, np.int32)
                )
            sums = self.state["loss_sums"][name]
            record[name] = {f"{key}_loss": float(sums[key]) / self.steps_per_epoch for key in sorted(sums)}
            record[name] |= {"validation_loss": loss, "validation_accuracy": accuracy}
        self.state["loss_sums"] = self._zero_loss_sums()
        return record

    def _merit(self, logits: np.ndarray) -> tuple[float, float]:
        """Accuracy, as in the paper. On a few labels it often ties, and then the loss decides."""
        accuracy, loss = balanced_accuracy_and_loss(logits, self.splits.validation.labels)
        return accuracy, -loss

    def samples(self, count: int) -> dict[str, np.ndarray]:
        """What each network's generator makes, for those that have one."""
        rng = host_rng(self.config["seed"], "samples")
        drawn = {
            name: method.samples(self.state["training"][name], rng, count)
            for name, method in self.methods.items()
        }
        return {name: views for name, views in drawn.items() if views is not None}

    def best_params(self) -> dict[str, Any]:
        """The best networks, stacked by a logistic regression on candidates that they did not train on."""
        from sklearn.linear_model import LogisticRegression

        best = self.state["best"]
        logits = np.stack([best[name]["logits"] for name in self.networks], axis=1, dtype=np.float64)
        regression = LogisticRegression(class_weight="balanced", max_iter=1000)
        regression.fit(logits, self.splits.validation.labels)
        weights = dict(zip(self.networks, regression.coef_[0], strict=True))
        networks = {name: best[name]["params"] for name in self.networks}
        return {"networks": networks, "stack": {"weights": weights, "bias": regression.intercept_[0]}}


def balanced_accuracy_and_loss(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The two classes count equally, however rare pulsars are."""
    margins = [-logits[labels == 0].astype(np.float64), logits[labels == 1].astype(np.float64)]
    accuracy = np.mean([np.mean(margin > 0) for margin in margins])
    return float(accuracy), float(np.mean([np.logaddexp(0, -margin).mean() for margin in margins]))


def part_logits(logits: Callable[[Batch], np.ndarray], part: Part) -> np.ndarray:
    blocks = np.split(np.arange(len(part)), range(_EVALUATION_BLOCK, len(part), _EVALUATION_BLOCK))
    return np.concatenate([logits(part.views(block)) for block in blocks])


@functools.partial(jax.jit, static_argnums=0)
def _logits(network: nn.Module, params: Any, batch: Mapping[str, jax.Array]) -> Any:
    return network.apply({"params": params}, batch)


@functools.cache
def _jitted_init(method: Method) -> Callable[..., State]:
    # It runs once, so optimising it would take longer than it saved.
    return jax.jit(method.init, compiler_options={"xla_backend_optimization_level": 0})


@functools.cache
def _jitted_step(method: Method) -> Callable[..., tuple[State, Any]]:
    def step(state: State, batch: Any, key: jax.Array, number: jax.Array) -> tuple[State, Any]:
        state, losses = method.step(state, batch, jax.random.fold_in(key, number))
        total = sum(losses.values()) + sum(leaf.sum() for leaf in jax.tree.leaves(state["params"]))
        return state, (losses, jax.numpy.isfinite(total))

    return devices.jit_replicated(step, donate_argnums=0)
