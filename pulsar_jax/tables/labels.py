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
    "note": ("note",),
    "labeller": ("labeller",),
}
_BLANK = ""
_WORDS_FOR = {
    "pulsar": ("pulsar", "psr", "true", "yes", "known_psr", "t1_cand", "nb_psr"),
    "interference": ("interference", "rfi"),
    "noise": ("noise",),
    "non-pulsar": ("non_pulsar", "nonpulsar", "false", "no"),
    "unsure": ("unsure", "t2_cand"),
    _BLANK: ("", "unlabelled", "unlabeled", "uncat", "na", "n/a", "#n/a", "nan", "null"),
}
_KIND_OF_WORD = {word: kind for kind, words in _WORDS_FOR.items() for word in words}
_KIND_OF_NUMBER: dict[float | None, str] = {1: "pulsar", 0: "non-pulsar", UNLABELLED: _BLANK}
_VALUES = {"pulsar": 1, "interference": 0, "noise": 0, "non-pulsar": 0}
_FOLDERS = {"pulsar": "pulsar", "pulsars": "pulsar", "rfi": "interference", "noise": "noise"}

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, slots=True)
class Label:
    name: str  # of a candidate or of its plot
    kind: str  # "pulsar", "interference", "noise", "non-pulsar" (either of those two) or "unsure"
    directory: str  # where a relative name starts
    place: str  # for messages
    pulsar: str = ""  # which one, if the file says
    note: str = ""
    labeller: str = ""

    @property
    def value(self) -> int:
        """1, 0, or UNLABELLED for "unsure"."""
        return _VALUES.get(self.kind, UNLABELLED)


def read_labels(sources: Iterable[str], keep_unsure: bool = False) -> list[Label]:
    """Every label of 1 or 0 in the given files and directories, and "unsure" if asked for."""
    wanted = {*_VALUES, "unsure"} if keep_unsure else set(_VALUES)
    labels = []
    for source in sources:
        read = _read_folders(source) if os.path.isdir(source) else _read_file(source)
        found = [label for label in read if label.kind in wanted]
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
        kind = _kind(record.cells["label"])
        if kind is None:
            raise InputError(
                f"{record.place}: {record.cells['label']!r} is not a label; "
                "use 1 or pulsar, 0 or rfi, or leave it empty"
            )
        texts = {column: cell for column, cell in record.cells.items() if column != "label"}
        label = Label(kind=kind, directory=directory, place=record.place, **texts)
        if record.headings["name"] == "png":  # CandyJar appends a row when its user changes their mind
            latest_by_plot[label.name] = label
        else:
            yield label
    yield from latest_by_plot.values()


def _is_label(cell: str) -> bool:
    return bool(cell) and _kind(cell) is not None


def _kind(cell: str) -> str | None:
    word = cell.lower().replace("-", "_").replace(" ", "_")
    return _KIND_OF_WORD[word] if word in _KIND_OF_WORD else _KIND_OF_NUMBER.get(parse_number(cell))


def _read_folders(directory: str) -> Iterator[Label]:
    folders = [entry for entry in os.scandir(directory) if entry.name.lower() in _FOLDERS and entry.is_dir()]
    if not folders:
        raise InputError(f"{directory}: a directory of labels needs pulsar/ and rfi/ folders")
    for folder in sorted(folders, key=lambda entry: entry.name):
        for path in find_candidates([folder.path]) if os.listdir(folder) else []:
            name = os.path.relpath(path, directory)
            yield Label(name, _FOLDERS[folder.name.lower()], os.path.abspath(directory), folder.path)
