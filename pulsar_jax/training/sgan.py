"""Semi-supervised GAN training of one view (Balakrishnan et al. 2021; Salimans et al. 2016)."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pulsar_jax import devices
from pulsar_jax.errors import InputError
from pulsar_jax.features import view_shapes
from pulsar_jax.models.sgan import Discriminator, Generator, real_logit, scale_to_unit_range
from pulsar_jax.training.batches import LABEL, BatchSampler
from pulsar_jax.training.method import Examples, State

_GENERATOR_LOSSES = ("fooling", "feature_matching", "bad")


def feature_matching(fake: jax.Array, real: jax.Array) -> jax.Array:
    """Salimans et al. (2016), section 3.1, averaged over features."""
    return jnp.square(fake.mean(axis=0) - real.mean(axis=0)).mean()


def pull_away(features: jax.Array) -> jax.Array:
    """The mean squared cosine between different samples, which Dai et al. (2017) use to spread them out."""
    count, units = len(features), features * jax.lax.rsqrt(jnp.square(features).sum(1, keepdims=True) + 1e-12)
    return (jnp.square(units @ units.T) * (1 - jnp.eye(count))).sum() / (count * (count - 1))


@dataclasses.dataclass(frozen=True)
class Sgan:
    losses: ClassVar[tuple[str, ...]] = ("supervised", "real", "fake", "generator")

    view: str = dataclasses.field(compare=False)
    discriminator: Discriminator
    generator: Generator
    batch_size: int
    latent_size: int
    learning_rate: float
    b1: float
    real_target: tuple[float, float]
    fake_target: tuple[float, float]
    flip_share: float
    generator_loss: str

    @classmethod
    def from_config(cls, network: Discriminator, name: str, config: Mapping[str, Any], steps: int) -> "Sgan":
        spec = config["networks"][name]
        shape, channels = view_shapes(config["recipe"])[network.view], tuple(spec["generator_channels"])
        if len(shape) == 2 and not (channels and all(size % 2 ** (len(channels) - 1) == 0 for size in shape)):
            raise InputError(f"generator_channels {channels} cannot double up to {shape}")
        if config["sgan"]["generator_loss"] not in _GENERATOR_LOSSES:
            raise InputError(f"config.sgan.generator_loss must be one of {', '.join(_GENERATOR_LOSSES)}")
        return cls(
            network.view,
            network.clone(view=""),  # a step sees only arrays, so views of one shape share its compilation
            Generator(shape, channels),
            config["batch_size"],
            config["sgan"]["latent_size"],
            config["optimizer"]["learning_rate"],
            config["optimizer"]["b1"],
            tuple(spec["real_target"]),
            tuple(spec["fake_target"]),
            config["sgan"]["flip_share"],
            config["sgan"]["generator_loss"],
        )

    @property
    def _adam(self) -> optax.GradientTransformation:
        # On one flat vector, Adam compiles to a few kernels rather than a few for each layer.
        return optax.flatten(optax.adam(self.learning_rate, b1=self.b1, eps=1e-7))

    def init(self, key: jax.Array) -> State:
        keys = jax.random.split(key)
        example = jnp.zeros((1, *self.generator.shape))
        params = self.discriminator.init(keys[0], example, method="outputs")["params"]
        generator = self.generator.init(keys[1], jnp.zeros((1, self.latent_size)))["params"]
        # As in the authors' code, each of the three losses has its own Adam moments.
        moments = {
            "supervised": self._adam.init(params),
            "unsupervised": self._adam.init(params),
            "generator": self._adam.init(generator),
        }
        return {"params": params, "generator": generator, "moments": moments}

    def draw(self, sampler: BatchSampler, step: int) -> dict[str, np.ndarray]:
        half = self.batch_size // 2
        return {"labelled": sampler.labelled(step, half), "real": sampler.any(step, half)}

    def columns(self, examples: Examples) -> Examples:
        return {"view": examples[self.view], LABEL: examples[LABEL]}

    def step(
        self, state: State, batch: Mapping[str, Examples], key: jax.Array
    ) -> tuple[State, dict[str, jax.Array]]:
        """Four updates: on labelled, real and generated half batches, then of the generator."""
        half, moments = self.batch_size // 2, state["moments"]
        latent, targets, seeds = self.noise(key)
        labelled, real = (scale_to_unit_range(batch[role]["view"]) for role in ("labelled", "real"))
        fake = self._generate(state["generator"], latent[:half])

        def supervised_loss(params: Any) -> jax.Array:
            logits, _ = self._outputs(params, labelled, seeds[0])
            return optax.softmax_cross_entropy_with_integer_labels(logits, batch["labelled"][LABEL]).mean()

        def real_or_fake_loss(
            params: Any, views: jax.Array, targets: jax.Array, seed: jax.Array, is_real: jax.Array
        ) -> jax.Array:
            logits, _ = self._outputs(params, views, seed)
            loss = optax.sigmoid_binary_cross_entropy(real_logit(logits), targets).mean()
            if self.generator_loss == "bad":  # Dai et al. also ask for confidence on real candidates
                loss += is_real * optax.softmax_cross_entropy(logits, jax.nn.softmax(logits)).mean()
            return loss

        def generator_loss(generator: Any, params: Any) -> jax.Array:
            logits, features = self._outputs(params, self._generate(generator, latent[half:]), seeds[3])
            if self.generator_loss == "fooling":
                return jax.nn.softplus(-real_logit(logits)).mean()
            loss = feature_matching(features, self._outputs(params, real, seeds[1])[1])
            return loss + pull_away(features) if self.generator_loss == "bad" else loss

        carry, supervised = self._update(supervised_loss, state["params"], moments["supervised"])
        params, supervised_moments = carry
        (params, unsupervised_moments), (on_real, on_fake) = jax.lax.scan(
            lambda carry, inputs: self._update(real_or_fake_loss, *carry, *inputs),
            (params, moments["unsupervised"]),
            (jnp.stack([real, fake]), targets, seeds[1:3], jnp.array([1.0, 0.0])),
        )
        (generator, generator_moments), fooling = self._update(
            generator_loss, state["generator"], moments["generator"], params
        )
        moments = {
            "supervised": supervised_moments,
            "unsupervised": unsupervised_moments,
            "generator": generator_moments,
        }
        losses = {"supervised": supervised, "real": on_real, "fake": on_fake, "generator": fooling}
        return {"params": params, "generator": generator, "moments": moments}, losses

    def noise(self, key: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """A step's latent vectors, its targets for real and generated views, and its dropout seeds."""
        half = self.batch_size // 2
        # One draw, as each costs a third of a second to compile.
        bits = jax.random.bits(key, (3 * half, self.latent_size + 2))
        uniform = ((bits >> 9) + 0.5) / 2**23
        softness, flip = uniform[: 2 * half, 0].reshape(2, half), uniform[half:, 1].reshape(2, half)
        return jax.scipy.special.ndtri(uniform[:, 2:]), self._targets(softness, flip), bits[-4:, 0]

    def _targets(self, softness: jax.Array, flip: jax.Array) -> jax.Array:
        is_real = (flip < self.flip_share) != np.array([[True], [False]])
        low, high = (
            jnp.where(is_real, *ends) for ends in zip(self.real_target, self.fake_target, strict=True)
        )
        return low + (high - low) * softness

    def samples(self, state: State, rng: np.random.Generator, count: int) -> np.ndarray:
        # A whole batch, as batch norm has been trained on.
        latent = rng.standard_normal((max(count, self.batch_size), self.latent_size), np.float32)
        return np.asarray(_apply(self.generator, {"params": state["generator"]}, latent))[:count]

    def _update(
        self, loss: Any, params: Any, moments: Any, *inputs: Any
    ) -> tuple[tuple[Any, Any], jax.Array]:
        value, gradient = jax.value_and_grad(loss)(params, *inputs)
        updates, moments = self._adam.update(gradient, moments)
        return (optax.apply_updates(params, updates), moments), value

    def _outputs(self, params: Any, views: jax.Array, seed: jax.Array) -> Any:
        return self.discriminator.apply({"params": params}, devices.keep_split(views), seed, method="outputs")

    def _generate(self, params: Any, latent: jax.Array) -> Any:
        return self.generator.apply({"params": params}, devices.keep_split(latent))


_apply = jax.jit(Generator.apply, static_argnums=0)
