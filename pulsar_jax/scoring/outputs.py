"""Where scores may be written. A slip such as `--output *.pfd` must cost the user nothing."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO

from pulsar_jax.errors import InputError
from pulsar_jax.runtime.files import TEXT, atomic_open
from pulsar_jax.tables.layouts import first_lines

_STANDARD_OUTPUT = ("-", "/dev/stdout")


def is_stream(output: str) -> bool:
    """A stream cannot be replaced, or read back, as a file can."""
    if os.path.isdir(output) or not output or output.endswith(os.sep):
        raise InputError(f"--output={output} is a directory: name a file")
    return output in _STANDARD_OUTPUT or (os.path.exists(output) and not os.path.isfile(output))


def require_replaceable(
    output: str, could_have_written: Callable[[Sequence[str]], bool], inputs: Iterable[str] = ()
) -> None:
    """`could_have_written` is given the file's first lines."""
    if is_stream(output) or not os.path.exists(output):
        return
    if any(is_same_file(each, output) for each in inputs):
        raise InputError(f"--output={output} is one of the inputs, and would be overwritten")
    lines = first_lines(output)
    if lines and not could_have_written(lines):
        raise InputError(
            f"--output={output} is not scores as this command writes them, and would be overwritten: "
            "move it, or name another file"
        )


def is_same_file(path: str, other: str) -> bool:
    return os.path.exists(path) and os.path.exists(other) and os.path.samefile(path, other)


def open_output(output: str) -> contextlib.AbstractContextManager[IO[str]]:
    if output in _STANDARD_OUTPUT:
        return open(sys.stdout.fileno(), "w", closefd=False, **TEXT)
    return open(output, "w", **TEXT) if is_stream(output) else atomic_open(Path(output))
