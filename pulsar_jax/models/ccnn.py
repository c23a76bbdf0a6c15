"""The concat CNNs of Zeng et al. (2020): a branch for each view, and a horizontal or vertical head."""

from collections.abc import Mapping

import flax.linen as nn
import jax
import jax.numpy as jnp

from pulsar_jax.models.convolution import KERNEL_INIT, Conv

BRANCHES = ("pulse_profile", "freq_phase", "time_phase", "dm_curve")


class Ccnn(nn.Module):
    """Each branch ends in a global max-pool, so views may be of any size that its kernels fit.

    Attributes:
        channels, kernels, strides: for each of BRANCHES, a value for each layer.
        head: "horizontal" joins the branches end to end under dense layers. "vertical" stacks
            them as an image under convolutions of `head_kernel` and `head_strides`.
        hidden: the width of the head's first layer.
    """

    channels: tuple[tuple[int, ...], ...]
    kernels: tuple[tuple[int, ...], ...]
    strides: tuple[tuple[int, ...], ...]
    head: str
    hidden: int
    head_kernel: tuple[int, ...] = (3, 16)
    head_strides: tuple[int, ...] = (2, 4)

    @property
    def views(self) -> tuple[str, ...]:
        return BRANCHES

    @nn.compact
    def __call__(self, batch: Mapping[str, jax.Array], dropout_seed: jax.Array | None = None) -> jax.Array:
        pooled = []
        for view, *sizes in zip(BRANCHES, self.channels, self.kernels, self.strides, strict=True):
            x = jnp.moveaxis(batch[view], 0, -1)[..., None]
            for layer, (features, kernel, stride) in enumerate(zip(*sizes, strict=True)):
                x = Conv(features, kernel, stride, "VALID", name=f"{view}_{layer}")(
                    nn.relu(x) if layer else x
                )
            # The last activation commutes with the pool, and costs nothing after it.
            pooled.append(nn.relu(x.reshape(-1, *x.shape[-2:]).max(axis=0)))

        if self.head == "horizontal":
            x = nn.Dense(self.hidden, kernel_init=KERNEL_INIT, name="head_0")(
                jnp.concatenate(pooled, axis=-1)
            )
            return nn.Dense(1, kernel_init=KERNEL_INIT, name="head_1")(nn.relu(x))[:, 0]
        if self.head != "vertical":
            raise ValueError(f"the head is {self.head!r}, not horizontal or vertical")
        x = jnp.stack([branch.T for branch in pooled])[..., None]
        x = nn.relu(Conv(self.hidden, self.head_kernel, self.head_strides, name="head_0")(x))
        classes = Conv(2, self.head_kernel, self.head_strides, name="head_1")(x).mean(axis=(0, 1))
        return classes[:, 1] - classes[:, 0]
