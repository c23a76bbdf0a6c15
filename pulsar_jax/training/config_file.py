"""Turns a config file and its overrides into a Config, and a Config into plain data and back."""

import ast
import dataclasses
import json
import runpy
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pydantic

from pulsar_jax.errors import InputError, did_you_mean
from pulsar_jax.training.config import Config

_SHIPPED = Path(__file__).parents[1] / "configs"
_CONFIG = pydantic.TypeAdapter(Config)
# The least and greatest value of each item in a network's option of this name.
_OPTION_RANGES = {"dropout": (0, 0.99), "kernel_size": (1, 31), "channels": (1, 4096), "hidden": (0, 10**7)}


def load_config(name: str, overrides: Mapping[str, str]) -> Config:
    """`name` is a Python file with a `get_config()`, a shipped config, or a workdir's run.json."""
    fields = as_plain(_read(_find(name)))
    for field, text in overrides.items():
        _override(fields, field, text)
    config = _validated(fields)
    _check_option_ranges(config)
    return config


def as_plain(config: Config) -> dict[str, Any]:
    """As a workdir and a model store it."""
    return json.loads(json.dumps(dataclasses.asdict(config)))


def from_stored(fields: Mapping[str, Any]) -> Config:
    """Fields added since take the values that behave as before, and unknown ones are dropped."""
    return _CONFIG.validate_python({"split": "by_signature", **fields}, extra="ignore")


def flatten(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _find(name: str) -> Path:
    shipped = _SHIPPED / f"{name.removeprefix('configs/').removesuffix('.py')}.py"
    path = Path(name) if Path(name).is_file() else shipped
    if not path.is_file():
        names = sorted(each.stem for each in _SHIPPED.glob("[!_]*.py"))
        raise InputError(f"{name} is neither a file nor a shipped config: {', '.join(names)}")
    return path


def _read(path: Path) -> Config:
    try:
        if path.suffix == ".json":
            return from_stored(json.loads(path.read_text())["config"])
        fields = json.loads(json.dumps(_run(path).to_dict()))
    except Exception as error:  # the user's own code
        raise InputError(f"{path} gives no config: {' '.join(repr(error).split())}") from None
    return _validated(fields)


def _run(path: Path) -> Any:
    """Like a script, the file may import its neighbours."""
    sys.path.append(str(path.resolve().parent))
    try:
        return runpy.run_path(str(path))["get_config"]()
    finally:
        sys.path.remove(str(path.resolve().parent))


def _validated(fields: dict[str, Any]) -> Config:
    try:
        return _CONFIG.validate_python(fields)
    except pydantic.ValidationError as error:
        # A misspelt field may leave a needed one missing, and is the better thing to report.
        problem = min(error.errors(), key=lambda each: each["type"] == "missing")
    field = ".".join(map(str, problem["loc"]))
    if problem["type"] == "unexpected_keyword_argument":
        raise InputError(f"the config has no field {field}{did_you_mean(field, _fields_like(fields))}")
    if problem["type"] == "missing":
        raise InputError(f"the config needs a field {field}")
    raise InputError(f"config.{field} is {problem['input']!r}: {problem['msg'].replace('Input', 'it')}")


def _fields_like(fields: Mapping[str, Any]) -> list[str]:
    """Every field and record that a config with these networks can have."""
    networks = {name: {"architecture": "", "options": {}} for name in fields.get("networks", ())}
    example = {"name": "", "method": "sgan", "epochs": 1, "batch_size": 4, "networks": networks}
    plain = as_plain(from_stored(example))
    return [*plain, *dict(flatten(plain)), *(f"networks.{name}.options" for name in networks)]


def _override(fields: dict[str, Any], field: str, text: str) -> None:
    known = dict(flatten(fields))
    field = field if field in known else field.replace("-", "_")
    if field not in known:
        raise InputError(f"the config has no field {field}{did_you_mean(field, known)}")
    value = _parse_like(known[field], text)
    if type(value) is not type(known[field]):
        raise InputError(f"--config.{field}={text} should be a value like {known[field]}")
    *parents, name = field.split(".")
    for parent in parents:
        fields = fields[parent]
    fields[name] = value


def _parse_like(current: Any, text: str) -> Any:
    """None if the text is no value."""
    if isinstance(current, str):
        return text
    try:
        value = json.loads(json.dumps(ast.literal_eval(text.capitalize())))
    except (ValueError, SyntaxError, TypeError):
        return None
    return float(value) if isinstance(current, float) and type(value) is int else value


def _check_option_ranges(config: Config) -> None:
    for name, network in config.networks.items():
        for option in network.options.keys() & _OPTION_RANGES.keys():
            low, high = _OPTION_RANGES[option]
            value = network.options[option]
            if not all(isinstance(item, int | float) and low <= item <= high for item in _items(value)):
                raise InputError(
                    f"config.networks.{name}.options.{option} is {value}, outside {low:g} to {high:g}"
                )


def _items(value: Any) -> list[Any]:
    return [item for each in value for item in _items(each)] if isinstance(value, list) else [value]
