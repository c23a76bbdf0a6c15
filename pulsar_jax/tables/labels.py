"""Reads label files and label directories."""

import dataclasses
import logging
import os
import re
from collections.abc import Iterable, Iterator

from pulsar_jax.errors import InputError
from pulsar_jax.inputs.paths import find_candidates
from pulsar_jax.tables.delimited import parse_number, read_table

UNLABELLED = -1
NAME_HEADINGS = ("path", "filename", "file_name", "file", "png", "name", "candidate")

_COLUMNS = {
    "name": NAME_HEADINGS,
    "label": ("label", "classification", "class", "is_pulsar"),
    "pulsar": ("pulsar",),
}
_WORDS = {
    **dict.fromkeys(("pulsar", "psr", "true", "yes", "known_psr", "t1_cand", "nb_psr"), 1),
    **dict.fromkeys(("rfi", "interference", "noise", "non_pulsar", "nonpulsar", "false", "no"), 0),
    **dict.fromkeys(("", "unsure", "unlabelled", "unlabeled", "t2_cand", "uncat"), UNLABELLED),
    **dict.fromkeys(("na", "n/a", "#n/a", "nan", "null"), UNLABELLED),
}
_FOLDERS = {"pulsar": 1, "pulsars": 1, "rfi": 0, "noise": 0}

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, slots=True)
class Label:
    name: str  # of a candidate or of its plot
    value: int
    directory: str  # where a relative name starts
    place: str  # for messages
    pulsar: str = ""  # which one, if the file says


def read_labels(sources: Iterable[str]) -> list[Label]:
    """Every label of 1 or 0 in the given files and directories."""
    labels = []
    for source in sources:
        read = _read_folders(source) if os.path.isdir(source) else _read_file(source)
        found = [label for label in read if label.value != UNLABELLED]
        if not found:
            log.warning("%s labels no candidate as a pulsar or a non-pulsar", source)
        labels += found
    return labels


def is_label_file(path: str) -> bool:
    try:
        records = read_table(path, _COLUMNS, lambda cell: _is_label(cell) and not re.search(r"\.\d\d", cell))
        return next(records, None) is not None  # 1.000000 without a header is a score, not a label
    except InputError:
        return False


def _read_file(path: str) -> Iterator[Label]:
    directory = os.path.dirname(os.path.abspath(path))
    latest_by_plot = {}
    for record in read_table(path, _COLUMNS, _is_label):
        value = _parse(record.cells["label"])
        if value is None:
            raise InputError(
                f"{record.place}: {record.cells['label']!r} is not a label; "
                "use 1 or pulsar, 0 or rfi, or leave it empty"
            )
        label = Label(record.cells["name"], value, directory, record.place, record.cells.get("pulsar", ""))
        if record.headings["name"] == "png":  # CandyJar appends a row when its user changes their mind
            latest_by_plot[label.name] = label
        else:
            yield label
    yield from latest_by_plot.values()


def _is_label(cell: str) -> bool:
    return bool(cell) and _parse(cell) is not None


def _parse(cell: str) -> int | None:
    word = cell.lower().replace("-", "_").replace(" ", "_")
    if word in _WORDS:
        return _WORDS[word]
    number = parse_number(cell)
    return int(number) if number is not None and number in (1, 0, UNLABELLED) else None


def _read_folders(directory: str) -> Iterator[Label]:
    folders = [entry for entry in os.scandir(directory) if entry.name.lower() in _FOLDERS and entry.is_dir()]
    if not folders:
        raise InputError(f"{directory}: a directory of labels needs pulsar/ and rfi/ folders")
    for folder in sorted(folders, key=lambda entry: entry.name):
        for path in find_candidates([folder.path]) if os.listdir(folder) else []:
            name = os.path.relpath(path, directory)
            yield Label(name, _FOLDERS[folder.name.lower()], os.path.abspath(directory), folder.path)
