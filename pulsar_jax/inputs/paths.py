"""Turns PATH arguments into the list of candidates, each once and in a stable order."""

import os
from collections.abc import Iterable, Iterator

from pulsar_jax import formats
from pulsar_jax.errors import InputError
from pulsar_jax.inputs import sgan_arrays

# Passed over unopened. Any other file without a candidate's extension is judged by its content.
_SIDE_EXTENSIONS = (
    *(".png", ".jpg", ".pdf", ".ps", ".eps", ".bestprof", ".polycos", ".inf", ".cands", ".par"),
    *(".csv", ".tsv", ".txt", ".json", ".log", ".html", ".npy", ".dat", ".fft", ".fil", ".partial", ".tmp"),
)


def find_candidates(arguments: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Paths as reached from the arguments. One that is named outright is kept even if it is missing."""
    found: dict[str, str] = {}
    named = [path for argument in arguments for path in _expand_list(os.fspath(argument))]
    directory = os.getcwd()
    for path in named:
        for candidate in _walk(path, set()) if os.path.isdir(path) else [sgan_arrays.input_name(path)]:
            found.setdefault(os.path.normpath(os.path.join(directory, candidate)), candidate)
    if not any(os.path.lexists(path) or sgan_arrays.stands_for(path) for path in found.values()):
        missing = [path for path in named if not os.path.exists(path)]
        where = ", ".join(named[:3]) or "an empty list"
        raise InputError(
            f"{missing[0]}: no such file or directory" if missing else f"no candidates in {where}"
        )
    return list(found.values())


def _expand_list(argument: str) -> list[str]:
    if not argument.startswith("@") or os.path.lexists(argument):
        return [argument]
    with open(argument[1:], encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = [line.rstrip("\n") for line in file]
    if any("\0" in line for line in lines):
        raise InputError(f"{argument[1:]}: not a list of paths in UTF-8 text")
    # A line is taken literally if it can be; otherwise padding, quotes and comments are the editor's.
    paths = (line if os.path.lexists(line) else _tidy(line) for line in lines)
    return [path for path in paths if path]


def _tidy(line: str) -> str:
    line = line.strip()
    return "" if line.startswith("#") else line.strip('"')


def _walk(directory: str, visited: set[tuple[int, int]]) -> Iterator[str]:
    """Follows links, as workflow managers stage inputs that way, but enters no directory twice."""
    try:
        status = os.stat(directory)
        if (status.st_dev, status.st_ino) in visited:
            return
        visited.add((status.st_dev, status.st_ino))
        with os.scandir(directory) as scan:
            entries = sorted((entry.name, entry.is_dir()) for entry in scan)
    except OSError:
        yield directory  # it gets an error row, rather than losing its candidates in silence
        return
    stems, arrays = set(), dict[str, None]()
    for name, is_directory in entries:
        path = os.path.join(directory, name)
        if name.startswith("._") or (is_directory and name.startswith(".")):
            continue  # macOS's resource forks, and the likes of .git and .snapshot
        if is_directory:
            yield from _walk(path, visited)
        elif (array_input := sgan_arrays.input_name(path)) != path:
            arrays[array_input] = None
        elif _is_candidate(path):
            stems.add(stem(path))
            yield path
    yield from (path for path in arrays if stem(path) not in stems)


def stem(path: str) -> str:
    return os.path.splitext(path.removesuffix(".gz"))[0]


def _is_candidate(path: str) -> bool:
    if path.lower().endswith(formats.EXTENSIONS):
        return True
    if path.lower().endswith(_SIDE_EXTENSIONS) or not os.path.isfile(path):
        return False
    try:
        return formats.looks_like_candidate(path)
    except OSError:
        return True  # it may be one, so say that it could not be read
