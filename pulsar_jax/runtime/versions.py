"""The format version that models, workdirs and datasets each carry."""

import os

from pulsar_jax.errors import InputError


def check_format_version(path: str | os.PathLike[str], kind: str, version: object, latest: int) -> None:
    """Every version from 1 to the latest opens."""
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is damaged: no release has written {kind} format {version!r}")
    if version > latest:
        raise InputError(f"{path}: {kind} format {version} needs a newer pulsar_jax")
