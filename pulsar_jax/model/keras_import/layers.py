"""The layers of a Keras .h5 file, read as data. Nothing in the file is run."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np

_MAX_WEIGHTS = 2**26
# Settings that change a layer's result, and the only values that are understood.
_PLAIN: dict[str, list[Any]] = {
    "use_bias": [True],
    "groups": [1],
    "dilation_rate": [[1], [1, 1]],
    "data_format": ["channels_last"],
}


class UnknownArchitecture(ValueError):
    pass


@dataclasses.dataclass
class Layer:
    """`kind` is the class's name less 1D or 2D. A separate activation joins the layer before it."""

    kind: str
    config: dict[str, Any]
    weights: dict[str, np.ndarray]
    inputs: list["Layer"]
    activation: str = "linear"

    def expect(self, kind: str, activation: str = "linear", **settings: Any) -> "Layer":
        found = {name: self.config.get(name) for name in settings}
        if (self.kind, self.activation, found) != (kind, activation, settings):
            raise UnknownArchitecture(
                f"layer {self.config['name']} is {self.kind} with {self.activation} activation"
                f" {found or ''}, "
                f"where {kind} with {activation} activation {settings or ''} was expected"
            )
        return self

    def chain(self) -> list["Layer"]:
        """The layers that lead straight to this one, from an input or a merge."""
        return [*self.inputs[0].chain(), self] if len(self.inputs) == 1 else [self]


def read_output_layer(file: h5py.File) -> tuple[Layer, list[Layer]]:
    """A model's one output, which leads back to every layer, and its inputs in order."""
    if "model_config" not in file.attrs:
        raise UnknownArchitecture("it has weights without a model: save it with model.save")
    model = json.loads(file.attrs["model_config"])
    built: dict[str, Layer] = {}
    previous: list[Layer] = []
    for spec in model["config"]["layers"]:
        name = spec["config"]["name"]
        sources = (
            [built[source] for source in _names_in(spec["inbound_nodes"], built)]
            if "inbound_nodes" in spec
            else previous
        )
        for inner in spec["config"]["layers"] if spec["class_name"] == "Sequential" else [spec]:
            if inner["class_name"] != "InputLayer" or not sources:
                sources = [_layer(inner, sources, file["model_weights"].get(name))]
        built[name], previous = sources[0], sources
    if "output_layers" not in model["config"]:
        return previous[0], previous[0].chain()[:1]
    inputs, outputs = (
        list(_names_in(model["config"][key], built)) for key in ("input_layers", "output_layers")
    )
    if len(outputs) != 1:
        raise UnknownArchitecture(f"it has {len(outputs)} outputs")
    return built[outputs[0]], [built[name] for name in inputs]


def _layer(spec: dict[str, Any], inputs: list[Layer], group: h5py.Group | None) -> Layer:
    kind, config = spec["class_name"].removesuffix("1D").removesuffix("2D"), spec["config"]
    for setting, allowed in _PLAIN.items():
        if config.get(setting, allowed[0]) not in allowed:
            raise UnknownArchitecture(f"layer {config['name']} has {setting}={config[setting]}")
    activation = config.get("activation", "linear")
    if kind == "LeakyReLU":
        activation = f"leaky {config.get('negative_slope', config.get('alpha')):.4g}"
    if kind in ("Activation", "LeakyReLU") and inputs[0].activation == "linear":
        return dataclasses.replace(inputs[0], activation=activation)
    return Layer(kind, config, _weights(group, config["name"]) if group else {}, inputs, activation)


def _weights(group: h5py.Group, layer: str) -> dict[str, np.ndarray]:
    """The group is the layer's own, or that of the nested model that holds it."""
    weights, own = {}, group.name.endswith(f"/{layer}")
    for path in np.array(group.attrs["weight_names"], str).tolist():
        if own or path.split("/")[-2:-1] == [layer]:
            if group[path].size > _MAX_WEIGHTS:
                raise UnknownArchitecture(f"{path} is over the limit of {_MAX_WEIGHTS} weights")
            weights[path.rpartition("/")[2].removesuffix(":0")] = np.asarray(group[path], np.float32)
    return weights


def _names_in(value: Any, known: dict[str, Layer]) -> Iterator[str]:
    """Keras 2 and 3 nest their references to layers differently, but both as [name, node, tensor]."""
    if isinstance(value, list) and value and isinstance(value[0], str) and value[0] in known:
        yield value[0]
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names_in(item, known)
