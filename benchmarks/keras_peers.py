"""The same networks in Keras on TensorFlow, built as their authors build them."""

import os
from collections.abc import Mapping
from typing import Any

os.environ.setdefault("KERAS_BACKEND", "tensorflow")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from pulsar_jax import Model
from pulsar_jax.features import Batch, view_shapes


def discriminator(shape: tuple[int, ...], options: Mapping[str, Any], params: Any) -> keras.Model:
    conv, pool = (
        (layers.Conv2D, layers.MaxPooling2D) if len(shape) == 2 else (layers.Conv1D, layers.MaxPooling1D)
    )
    stack = [keras.Input((*shape, 1))]
    for features, rate in zip(options["channels"], options["dropout"], strict=True):
        stack += [conv(features, options["kernel_size"], padding="same"), layers.LeakyReLU(0.1)]
        stack += [pool(2, padding="same"), layers.Dropout(rate)]
    stack.append(layers.Flatten())
    if options["hidden"]:
        stack += [layers.Dense(options["hidden"]), layers.LeakyReLU(0.1), layers.Dropout(0.5)]
    model = keras.Sequential([*stack, layers.Dense(2)])
    model.set_weights(
        [np.asarray(params[layer][part]) for layer in sorted(params) for part in ("kernel", "bias")]
    )
    return model


def scorer(model: Model) -> Any:
    """A whole model as one TensorFlow graph from views to logits, which is faster than `predict`."""
    shapes, specs, stack = view_shapes(model.recipe), model.metadata.networks, model.params["stack"]
    networks = {
        name: discriminator(shapes[spec["options"]["view"]], spec["options"], model.params["networks"][name])
        for name, spec in specs.items()
    }

    @tf.function
    def logits(batch: Batch) -> tf.Tensor:
        total = float(stack["bias"])
        for name, network in networks.items():
            view = batch[specs[name]["options"]["view"]][..., None]
            axes = list(range(1, len(view.shape)))
            low, high = tf.reduce_min(view, axes, keepdims=True), tf.reduce_max(view, axes, keepdims=True)
            classes = network((2 * view - low - high) / (high - low), training=False)
            total += float(stack["weights"][name]) * (classes[:, 1] - classes[:, 0])
        return total

    return logits
