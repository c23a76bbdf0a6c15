"""Loads a config, applies overrides, and refuses values that cannot work."""

import ast
import difflib
import json
import runpy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pulsar_jax.errors import InputError

Config = dict[str, Any]

_SHIPPED = Path(__file__).parent.parent / "configs"
# The least and greatest value of any field with this name, or of each item in it.
_RANGES: dict[str, tuple[float, float]] = {
    "seed": (0, 2**31 - 1),
    "epochs": (1, 10**6),
    "batch_size": (4, 2**16),
    "validation_share": (0, 0.9),
    "steps_per_epoch": (0, 10**7),
    "patience": (0, 10**6),
    "made_up_share": (0, 1),
    "folds": (2, 10),
    "learning_rate": (1e-12, float("inf")),
    "pulsar_fraction": (0, 1),
    "incomplete_share": (0, 1),
    "flip_share": (0, 1),
    "prior_odds": (1e-6, 1e6),
    "b1": (0, 0.9999),
    "dropout": (0, 0.99),
    "kernel_size": (1, 31),
    **dict.fromkeys(("channels", "generator_channels", "latent_size"), (1, 4096)),
    **dict.fromkeys(("labelled", "unlabelled", "validation", "test", "hidden"), (0, 10**7)),
}


def load_config(name: str, overrides: Mapping[str, str]) -> Config:
    """`name` is a file or a shipped config. The result is plain data, as it will be stored."""
    shipped = _SHIPPED / f"{name.removeprefix('configs/').removesuffix('.py')}.py"
    path = Path(name) if Path(name).is_file() else shipped
    if not path.is_file():
        names = sorted(each.stem for each in _SHIPPED.glob("[!_]*.py"))
        raise InputError(f"{name} is neither a file nor a shipped config: {', '.join(names)}")
    try:
        config = json.loads(json.dumps(runpy.run_path(str(path))["get_config"]().to_dict()))
    except Exception as error:  # the user's own code
        raise InputError(f"{path}: get_config() failed: {error!r}") from None
    for field, text in overrides.items():
        _override(config, field, text)
    for field, value in flatten(config):
        if (limits := _RANGES.get(field.rpartition(".")[2])) and not all(
            isinstance(item, int | float) and limits[0] <= item <= limits[1] for item in _items(value)
        ):
            raise InputError(f"config.{field} is {value}, outside {limits[0]:g} to {limits[1]:g}")
    return config


def _items(value: Any) -> list[Any]:
    return [item for each in value for item in _items(each)] if isinstance(value, list) else [value]


def flatten(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _override(config: Config, field: str, text: str) -> None:
    fields = dict(flatten(config))
    if field not in fields:
        close = difflib.get_close_matches(field, fields, n=1)
        raise InputError(
            f"the config has no field {field}" + (f"; did you mean {close[0]}?" if close else "")
        )
    current = fields[field]
    try:
        value = text if isinstance(current, str) else ast.literal_eval(text.capitalize())
    except (ValueError, SyntaxError):
        value = None
    if isinstance(current, float) and type(value) is int:
        value = float(value)
    value = json.loads(json.dumps(value)) if isinstance(value, tuple) else value
    if type(value) is not type(current):
        raise InputError(f"--config.{field}={text} should be a value like {current}")
    *parents, name = field.split(".")
    for parent in parents:
        config = config[parent]
    config[name] = value
