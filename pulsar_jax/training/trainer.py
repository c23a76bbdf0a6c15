"""A run's state: every network's training state, and the best that each has been on validation."""

import functools
import math
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from pulsar_jax import devices, hosts
from pulsar_jax.data.part import Part
from pulsar_jax.data.splits import Splits
from pulsar_jax.errors import InputError
from pulsar_jax.features import example_batch
from pulsar_jax.models import build_ensemble
from pulsar_jax.models.ensemble import Ensemble, equal_shares
from pulsar_jax.randomness import device_key, host_rng
from pulsar_jax.scoring.chunks import host_logits
from pulsar_jax.training.adapt import Adapt
from pulsar_jax.training.batches import BatchSampler
from pulsar_jax.training.config import Config
from pulsar_jax.training.dispatch import Dispatcher
from pulsar_jax.training.method import Method, State
from pulsar_jax.training.selection import MERITS, balanced_accuracy_and_loss, fit_stack
from pulsar_jax.training.sgan import Sgan
from pulsar_jax.training.supervised import Supervised

_METHODS: dict[str, Callable[..., Method]] = {
    "adapt": Adapt.from_config,
    "sgan": Sgan.from_config,
    "supervised": Supervised.from_config,
}


def check_trainable(config: Config) -> None:
    for field, choices in (
        ("method", _METHODS),
        ("keep", MERITS),
        ("stack", ("logistic", "mean", "initial")),
    ):
        if config[field] not in choices:
            raise InputError(f"config.{field} is {config[field]!r}: choose from {', '.join(choices)}")
    # Steps split half batches across the devices, and fine-tuning splits quarters.
    if config["batch_size"] % (multiple := (4 if config["method"] == "adapt" else 2) * devices.count()):
        raise InputError(f"config.batch_size must be a multiple of {multiple} on {devices.count()} devices")
    if config["stack"] == "initial" and "init" not in config:
        raise InputError("config.stack is 'initial', which needs --init")
    try:
        for network in build_ensemble(config["networks"]).networks.values():
            jax.eval_shape(network.init, jax.random.key(0), example_batch(config["recipe"]))
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(f"config.networks cannot be built: {error}") from None
    if not config["validation_share"] and (config["keep"], config["stack"]) != ("last", "initial"):
        raise InputError("config.validation_share is 0, but this config chooses its model on validation data")


class Trainer:
    """`state` is all that a checkpoint must hold, and is the same after a resume as without one."""

    def __init__(
        self,
        config: Config,
        splits: Splits,
        initial_params: Any = None,
        restack: Callable[[Any], Any] | None = None,
    ) -> None:
        """With `config.stack` at "initial", `restack` turns the networks' parameters into their stack."""
        self._restack = restack
        self.config, self.splits, self._initial = config, splits, initial_params
        self.networks = build_ensemble(config["networks"]).networks
        candidates = len(splits.labelled) + len(splits.unlabelled)
        self.steps_per_epoch = config["steps_per_epoch"] or max(1, candidates // config["batch_size"])
        self.total_steps = config["epochs"] * self.steps_per_epoch
        # Without validation data, the log follows the training labels.
        self._validation = splits.validation if len(splits.validation) else splits.labelled
        self.methods = {
            name: _METHODS[config["method"]](network, name, config, self.total_steps)
            for name, network in self.networks.items()
        }
        self._dispatcher = Dispatcher(BatchSampler(splits, config["seed"]))
        self._keys = {name: device_key(config["seed"], f"train {name}") for name in self.methods}
        self.state: dict[str, Any] = {}

    def start(self) -> None:
        state = self._whole_state(lambda method, key: _jitted_init(method)(key))
        for name, params in (self._initial["networks"] if self._initial else {}).items():
            state["training"][name]["params"] = jax.tree.map(np.array, params)  # steps reuse their buffers
        self.adopt(state)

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
                "logits": np.zeros(len(self._validation), np.float32),
                "epoch": np.zeros((), np.int32),
            }
            for name, state in training.items()
        }
        return {"training": training, "best": best, "loss_sums": self._zero_loss_sums()}

    def _zero_loss_sums(self) -> dict[str, dict[str, np.ndarray]]:
        return {name: {loss: np.zeros(()) for loss in method.losses} for name, method in self.methods.items()}

    def active(self, step: int) -> dict[str, Method]:
        """The networks still training at this step. One stops `patience` epochs after its best."""
        epochs, patience = step // self.steps_per_epoch, self.config["patience"] or math.inf
        return {
            name: method
            for name, method in self.methods.items()
            if step < self.total_steps and epochs - self.state["best"][name]["epoch"] < patience
        }

    def advance(self, done: int) -> int:
        """Takes a stretch of steps within one epoch, and gives the number then done.

        Raises FloatingPointError when a loss or a parameter is no longer finite.
        """
        left = self.steps_per_epoch - done % self.steps_per_epoch
        steps = range(done, done + min(left, self._dispatcher.most_steps))
        results = self._dispatcher.run(self.active(done), self.state["training"], self._keys, steps)
        for name, (state, report) in results.items():
            losses, finite = jax.device_get(report)
            if not finite.all():
                raise FloatingPointError(
                    f"the loss of {name} is not finite at step {steps[finite.argmin()] + 1}"
                )
            self.state["training"][name], sums = state, self.state["loss_sums"][name]
            for loss, values in losses.items():
                sums[loss] = functools.reduce(np.add, values[: len(steps)], sums[loss])
        return steps.stop

    def finish_epoch(self, epoch: int) -> dict[str, dict[str, float]]:
        """Validates each network, keeps it if it is its best yet, and gives the epoch's figures."""
        record, labels = {}, self._validation.labels
        for name in self.active(epoch * self.steps_per_epoch - 1):
            params, best = self.state["training"][name]["params"], self.state["best"][name]
            # Hosts that round differently must still stop at the same epoch.
            logits = hosts.from_first(part_logits(self.networks[name], params, self._validation))
            if not np.isfinite(logits).all():
                raise FloatingPointError(f"the validation loss of {name} is not finite in epoch {epoch}")
            accuracy, loss = balanced_accuracy_and_loss(logits, labels)
            if not best["epoch"] or self._merit(logits, epoch) > self._merit(
                best["logits"], int(best["epoch"])
            ):
                best.update(
                    params=jax.tree.map(np.array, params), logits=logits, epoch=np.array(epoch, np.int32)
                )
            sums = self.state["loss_sums"][name]
            record[name] = {f"{key}_loss": float(sums[key]) / self.steps_per_epoch for key in sorted(sums)}
            record[name] |= {"validation_loss": loss, "validation_accuracy": accuracy}
        self.state["loss_sums"] = self._zero_loss_sums()
        return record

    def revalidate_best(self) -> None:
        """After a change of validation data, so that later epochs are compared fairly."""
        for name, best in self.state["best"].items():
            best["logits"] = hosts.from_first(
                part_logits(self.networks[name], best["params"], self._validation)
            )

    def _merit(self, logits: np.ndarray, epoch: int) -> tuple[float, ...]:
        return MERITS[self.config["keep"]](
            *balanced_accuracy_and_loss(logits, self._validation.labels), epoch
        )

    def samples(self, count: int) -> dict[str, np.ndarray]:
        """What each network's generator makes, for those that have one."""
        rng = host_rng(self.config["seed"], "samples")
        drawn = {
            name: method.samples(devices.replicate_locally(self.state["training"][name]), rng, count)
            for name, method in self.methods.items()
        }
        return {name: views for name, views in drawn.items() if views is not None}

    def current_params(self) -> dict[str, Any]:
        return {name: state["params"] for name, state in self.state["training"].items()}

    def best_params(self) -> dict[str, Any]:
        """A model's parameters: the best of each network, and their weights in its logit."""
        best = {name: self.state["best"][name] for name in self.networks}
        networks = {name: each["params"] for name, each in best.items()}
        if self.config["stack"] == "logistic":
            logits = {name: each["logits"] for name, each in best.items()}
            stack = fit_stack(logits, self._validation.labels, self.config["prior_odds"])
        elif self.config["stack"] == "initial":
            stack = self._restack(networks) if self._restack else self._initial["stack"]
        else:
            stack = equal_shares(best)
        return {"networks": networks, "stack": stack}


def part_logits(network: nn.Module, params: Any, part: Part) -> np.ndarray:
    """One network's logits, before any stacking."""
    alone = {"networks": {"": {"params": params}}, "stack": {"weights": {"": 1.0}, "bias": 0.0}}
    return part.map(functools.partial(host_logits, Ensemble({"": network}), devices.replicate_locally(alone)))


@functools.cache
def _jitted_init(method: Method) -> Callable[..., State]:
    # It runs once, so optimising it would take longer than it saved.
    return jax.jit(method.init, compiler_options={"xla_backend_optimization_level": 0})
