"""Turns PATH arguments into the list of candidates, each once and in a stable order."""

import logging
import os
import re
import stat
from collections.abc import Iterable, Iterator

from pulsar_jax import formats
from pulsar_jax.errors import InputError
from pulsar_jax.formats.packed import is_packed
from pulsar_jax.inputs import sgan_arrays

# Passed over unopened. Any other file without a candidate's extension is judged by its content.
_SIDE_EXTENSIONS = (
    *(".png", ".jpg", ".pdf", ".ps", ".eps", ".bestprof", ".polycos", ".inf", ".cands", ".par"),
    *(".csv", ".tsv", ".txt", ".json", ".log", ".html", ".npy", ".dat", ".fft", ".fil", ".partial", ".tmp"),
    *(".px", ".template"),
)
NOT_UTF8 = "an accented name is in a Windows encoding or the like; save the file as UTF-8"

log = logging.getLogger(__name__)


def find_candidates(arguments: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Paths as reached from the arguments. One that is named outright is kept even if it is missing."""
    found: dict[str, str] = {}
    packed: list[str] = []
    named = [path for argument in arguments for path in _expand_list(os.fspath(argument))]
    directory = os.getcwd()
    for path in named:
        is_directory = os.path.isdir(path)
        for candidate in _walk(path, set(), packed) if is_directory else [sgan_arrays.input_name(path)]:
            found.setdefault(os.path.normpath(os.path.join(directory, candidate)), candidate)
    if not any(os.path.lexists(path) or sgan_arrays.stands_for(path) for path in found.values()):
        missing = [path for path in named if not os.path.exists(path)]
        where = ", ".join(named[:3]) or "an empty list"
        if missing:
            raise InputError(f"{missing[0]}: no such file or directory")
        raise InputError(f"no candidates in {where}" + (f"; {_unpack_advice(packed)}" if packed else ""))
    if packed:
        log.warning("%s", _unpack_advice(packed))
    return list(found.values())


def candidates_under(directory: str) -> Iterator[str]:
    """Also gives what may hold candidates and cannot be opened, so that it gets an error row."""
    packed: list[str] = []
    yield from _walk(directory, set(), packed)
    if packed:
        log.warning("%s", _unpack_advice(packed))


def _unpack_advice(packed: list[str]) -> str:
    others = f" and {len(packed) - 1} more" if len(packed) > 1 else ""
    return f"passed over {packed[0]}{others}: unpack a tarball or a compressed file to have it read"


def _expand_list(argument: str) -> list[str]:
    if not argument.startswith("@") or os.path.lexists(argument):
        return [argument]
    with open(argument[1:], encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = [line.rstrip("\n") for line in file]
    if any("\0" in line for line in lines):
        raise InputError(f"{argument[1:]}: not a list of paths in UTF-8 text")
    # A line is taken literally if it can be; otherwise padding, quotes and comments are the editor's.
    paths = (line if os.path.lexists(line) else _tidy(line) for line in lines)
    listed = [path for path in paths if path]
    misspelt = [path for path in listed if is_undecodable(path) and not os.path.lexists(path)]
    if misspelt:
        log.warning("%s: %s cannot be found: %s", argument[1:], misspelt[0], NOT_UTF8)
    return listed


def is_undecodable(name: str) -> bool:
    """Whether it holds bytes that were not UTF-8, which Python keeps as surrogates."""
    return not name.isascii() and bool(re.search("[\udc80-\udcff]", name))


def _tidy(line: str) -> str:
    line = line.strip()
    return "" if line.startswith("#") else line.strip('"')


def _walk(directory: str, visited: set[tuple[int, int]], packed: list[str]) -> Iterator[str]:
    """Follows links, as workflow managers stage inputs that way, but enters no directory twice.

    Tarballs and the like are added to `packed`.
    """
    try:
        status = os.stat(directory)
        if (status.st_dev, status.st_ino) in visited:
            return
        visited.add((status.st_dev, status.st_ino))
        with os.scandir(directory) as scan:
            entries = sorted((entry.name, _is_directory(entry)) for entry in scan)
    except OSError:
        yield directory  # it gets an error row, rather than losing its candidates in silence
        return
    stems, arrays = set(), dict[str, None]()
    for name, is_directory in entries:
        path = os.path.join(directory, name)
        if name.startswith("._") or (is_directory and name.startswith(".")):
            continue  # macOS's resource forks, and the likes of .git and .snapshot
        if is_directory:
            yield from _walk(path, visited, packed)
        elif (array_input := sgan_arrays.input_name(path)) != path:
            arrays[array_input] = None
        elif _is_candidate(path):
            stems.add(stem(path))
            yield path
        elif is_packed(name):
            packed.append(path)
    yield from (path for path in arrays if stem(path) not in stems)


def _is_directory(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that loops, or leads where this user may not go
        return False


def stem(path: str) -> str:
    """Without the extension. os.path.splitext would take seconds on a survey's names."""
    path = path.removesuffix(".gz")
    dot = path.rfind(".")
    return path[:dot] if dot > path.rfind("/") + 1 else path


def _is_candidate(path: str) -> bool:
    if path.lower().endswith(formats.EXTENSIONS):
        return True
    if path.lower().endswith(_SIDE_EXTENSIONS):
        return False
    try:
        return stat.S_ISREG(os.stat(path).st_mode) and formats.looks_like_candidate(path)
    except FileNotFoundError:  # a dangling link may stand for a whole beam, but an editor's lock is one too
        return os.path.islink(path) and not os.path.basename(path).startswith(".")
    except OSError:
        return True  # it may be one, so say that it could not be read
