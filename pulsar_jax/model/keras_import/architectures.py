"""Recognises the papers' networks among Keras layers, and gives their options and parameters."""

import dataclasses
from typing import Any

from pulsar_jax.features import view_shapes
from pulsar_jax.model.keras_import.layers import Layer, UnknownArchitecture
from pulsar_jax.networks.ccnn import BRANCHES

_LEAKY = "leaky 0.1"


@dataclasses.dataclass(frozen=True)
class Imported:
    name: str
    recipe: str
    spec: dict[str, Any]
    params: dict[str, Any]


def recognise(output: Layer, inputs: list[Layer], file_name: str) -> Imported:
    if len(inputs) == len(BRANCHES):
        return _ccnn(output, inputs)
    if len(inputs) == 1:
        return _discriminator(output.chain(), file_name)
    raise UnknownArchitecture(
        f"it has {len(inputs)} inputs, where an SGAN discriminator has 1 and a CCNN has 4"
    )


def _ccnn(output: Layer, inputs: list[Layer]) -> Imported:
    merge, *head = output.chain()
    options: dict[str, Any] = {"channels": [], "kernels": [], "strides": []}
    vertical = head[0].kind == "Reshape"
    if vertical:
        merge.expect("Concatenate", axis=-2)
        head[0].expect("Reshape", target_shape=[len(BRANCHES), merge.inputs[0].config["target_shape"][1], 1])
        first, second, pool = head[1:]
        geometry = {name: first.config[name] for name in ("kernel_size", "strides")}
        first.expect("Conv", "relu", padding="same")
        second.expect("Conv", padding="same", filters=2, **geometry)
        pool.expect("GlobalAveragePooling", "softmax")
        options.update(head="vertical", head_kernel=geometry["kernel_size"], head_strides=geometry["strides"])
    else:
        merge.expect("Concatenate", axis=-1)
        first, second = head
        first.expect("Dense", "relu")
        second.expect("Dense", "sigmoid", units=1)
        options.update(head="horizontal")
    options["hidden"] = len(first.weights["bias"])
    params = {"head_0": first.weights, "head_1": second.weights}

    for view, source, end in zip(BRANCHES, inputs, merge.inputs, strict=True):
        start, *convolutions, pool = (end.expect("Reshape").inputs[0] if vertical else end).chain()
        if start is not source:
            raise UnknownArchitecture("its branches are not joined in the order of its inputs")
        pool.expect("GlobalMaxPooling")
        for number, layer in enumerate(convolutions):
            params[f"{view}_{number}"] = layer.expect("Conv", "relu", padding="valid").weights
        options["channels"].append([layer.config["filters"] for layer in convolutions])
        for option, setting in (("kernels", "kernel_size"), ("strides", "strides")):
            options[option].append([_square(layer, setting) for layer in convolutions])
    return Imported(
        "v_ccnn" if vertical else "h_ccnn", "ccnn", {"architecture": "ccnn", "options": options}, params
    )


def _discriminator(chain: list[Layer], file_name: str) -> Imported:
    start, *layers = chain
    shape = tuple(start.config.get("batch_shape") or start.config["batch_input_shape"])[1:-1]
    views = [view for view, each in view_shapes("sgan").items() if each == shape]
    if not views:
        raise UnknownArchitecture(f"its input has shape {shape}, which is no view of the sgan recipe")
    if len(views) > 1:  # the two panels' networks are alike
        views = [view for view in views if view.removesuffix("_phase") in file_name.lower()]
        if len(views) != 1:
            raise UnknownArchitecture("its name must hold either time or freq, to say which panel it reads")

    options: dict[str, Any] = {"view": views[0], "channels": [], "dropout": [], "hidden": 0}
    params: dict[str, Any] = {}
    twos = [2] * len(shape)
    while layers[0].kind == "Conv":
        convolution, pool, *layers = layers
        options.setdefault("kernel_size", _square(convolution, "kernel_size"))
        taps = [options["kernel_size"]] * len(shape)
        convolution.expect("Conv", _LEAKY, padding="same", strides=[1] * len(shape), kernel_size=taps)
        pool.expect("MaxPooling", padding="same", strides=twos, pool_size=twos)
        params[f"Conv_{len(params)}"] = convolution.weights
        options["channels"].append(convolution.config["filters"])
        options["dropout"].append(
            layers.pop(0).expect("Dropout").config["rate"] if layers[0].kind == "Dropout" else 0.0
        )
    flatten, *hidden, last = (
        layer for layer in layers if (layer.kind, layer.activation) != ("Dropout", "linear")
    )
    flatten.expect("Flatten")
    for layer in hidden:
        options["hidden"], params["Dense_0"] = layer.expect("Dense", _LEAKY).config["units"], layer.weights
    params[f"Dense_{len(hidden)}"] = last.expect("Dense", "softmax", units=2).weights
    return Imported(views[0], "sgan", {"architecture": "sgan_discriminator", "options": options}, params)


def _square(layer: Layer, setting: str) -> int:
    if len(set(layer.config[setting])) != 1:
        raise UnknownArchitecture(f"layer {layer.config['name']} has {setting}={layer.config[setting]}")
    return layer.config[setting][0]
