"""Files that are whole or absent, and locks on them."""

import contextlib
import fcntl
import json
import logging
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from pulsar_jax.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# File names are bytes, and need not be valid UTF-8.
TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}
_UNFINISHED = ".unfinished"

log = logging.getLogger(__name__)


@contextlib.contextmanager
def atomic_open(path: Path, mode: str = "w") -> Iterator[IO[Any]]:
    """Writes beside `path`, which is replaced only once all is written."""
    path = path.resolve()  # a link keeps pointing at the result
    make_directory(path.parent)
    temporary = temporary_beside(path)
    try:
        with naming_errors(path), open(temporary, mode, **({} if "b" in mode else TEXT)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def temporary_beside(path: Path) -> Path:
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.tmp")


@contextlib.contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """A failed write, as on a full disk, does not say which file it was."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def make_directory(directory: Path) -> None:
    _require_no_file_in_the_way(directory)
    directory.mkdir(parents=True, exist_ok=True)


def _require_no_file_in_the_way(directory: Path) -> None:
    for path in filter(Path.is_file, (directory, *directory.parents)):
        raise InputError(f"{path} is a file, where a directory is needed")


def require_empty(directory: Path) -> None:
    _require_no_file_in_the_way(directory)
    if directory.exists() and any(path.name != _UNFINISHED for path in directory.iterdir()):
        raise InputError(f"{directory} is not empty: choose a new directory")


@contextlib.contextmanager
def atomic_directory(directory: Path) -> Iterator[Path]:
    """Gives a hidden folder to fill, whose contents move to a new or empty `directory` once all are written.

    What a killed run left there is cleared by the next.
    """
    require_empty(directory)
    existed = directory.exists()
    # Inside it, since a directory that the user made may be a mount point or their shell's own.
    unfinished = directory / _UNFINISHED
    contents = unfinished / "contents"
    unfinished.mkdir(parents=True, exist_ok=True)
    with open(unfinished / "lock", "a") as file:
        lock(file, directory)
        shutil.rmtree(contents, ignore_errors=True)
        try:
            contents.mkdir()
            with naming_errors(directory):
                yield contents
            _move_all(contents, directory)
        finally:
            file.close()  # or NFS would keep the folder for it
            shutil.rmtree(unfinished, ignore_errors=True)
            if not existed and not any(directory.iterdir()):
                directory.rmdir()


def _move_all(source: Path, target: Path) -> None:
    """If it is interrupted, what has moved goes back."""
    names = sorted(os.listdir(source))
    try:
        for name in names:
            os.rename(source / name, target / name)
    except BaseException:
        for name in set(names) - set(os.listdir(source)):
            os.rename(target / name, source / name)
        raise


def write_json(path: Path, value: Any) -> None:
    with atomic_open(path) as file:
        file.write(json.dumps(value, indent=2, sort_keys=True) + "\n")


def save_figure(figure: "Figure", path: Path) -> None:
    with atomic_open(path, "wb") as file:
        figure.savefig(file, format="png", dpi=100)


def lock(file: IO[Any], owner: Path) -> None:
    """Holds `file` until it is closed or the process dies."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"{owner} is being written by another process") from None
    except OSError as error:  # some cluster file systems are mounted without locks
        log.warning("%s cannot be locked against a second writer: %s", owner, error.strerror)
