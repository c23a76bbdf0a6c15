"""Reads label files and label directories."""

import dataclasses
import logging
import os
from collections.abc import Iterable, Iterator

from pulsar_jax.errors import InputError
from pulsar_jax.inputs.paths import candidates_under
from pulsar_jax.tables.cells import from_text
from pulsar_jax.tables.delimited import parse_number, read_table

UNLABELLED = -1
NAME_HEADINGS = ("path", "filename", "file_name", "file", "png", "png_path", "name", "candidate")

LABEL_COLUMNS = {
    "name": NAME_HEADINGS,
    "label": ("label", "classification", "class", "is_pulsar"),
    "pulsar": ("pulsar",),
    "note": ("note", "notes", "comment"),
    "labeller": ("labeller", "labeler"),
}
_CANDYJAR_HEADINGS = ("png", "png_path")
_BLANK = ""
_WORDS_FOR = {
    "pulsar": ("pulsar", "psr", "true", "yes", "known_psr", "t1_cand", "nb_psr"),
    "interference": ("interference", "rfi"),
    "noise": ("noise",),
    "non-pulsar": ("non_pulsar", "nonpulsar", "not_pulsar", "false", "no"),
    "unsure": ("unsure", "t2_cand"),
    _BLANK: ("", "unlabelled", "unlabeled", "uncat", "na", "n/a", "#n/a", "nan", "null"),
}
KIND_OF_WORD = {word: kind for kind, words in _WORDS_FOR.items() for word in words}
KIND_OF_NUMBER: dict[float | None, str] = {1: "pulsar", 0: "non-pulsar", UNLABELLED: _BLANK}
_VALUES = {"pulsar": 1, "interference": 0, "noise": 0, "non-pulsar": 0}
_FOLDER_ADVICE = "name a folder pulsar, rfi, interference, noise or unsure"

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


def _read_file(path: str) -> Iterator[Label]:
    directory = os.path.dirname(os.path.abspath(path))
    latest_by_plot = {}
    for record in read_table(path, LABEL_COLUMNS, _is_label):
        kind = _kind(record.cells["label"])
        if kind is None:
            raise InputError(
                f"{record.place}: {record.cells['label']!r} is not a label; "
                "use 1 or pulsar, 0 or rfi, or leave it empty"
            )
        texts = {column: from_text(record.cells.get(column, "")) for column in ("pulsar", "note", "labeller")}
        label = Label(record.cells["name"], kind, directory, record.place, **texts)
        # CandyJar appends a row when its user changes their mind.
        if record.headings["name"] in _CANDYJAR_HEADINGS:
            latest_by_plot[label.name] = label
        else:
            yield label
    yield from latest_by_plot.values()


def _is_label(cell: str) -> bool:
    return bool(cell) and _kind(cell) is not None


def _kind(cell: str) -> str | None:
    word = cell.lower().replace("-", "_").replace(" ", "_")
    return KIND_OF_WORD[word] if word in KIND_OF_WORD else KIND_OF_NUMBER.get(parse_number(cell))


def _read_folders(directory: str) -> Iterator[Label]:
    folders = [name for name in sorted(os.listdir(directory)) if _may_be_folder(directory, name)]
    kinds = {folder: _kind(folder.lower().removesuffix("s")) or _kind(folder) for folder in folders}
    if not _VALUES.keys() & kinds.values():
        raise InputError(f"{directory}: a directory of labels needs pulsar/ and rfi/ folders")
    unknown = [f"{folder}/" for folder, kind in kinds.items() if kind is None]
    if unknown:
        log.warning("%s: no labels come from %s; %s", directory, ", ".join(unknown), _FOLDER_ADVICE)
    for folder, kind in kinds.items():
        if kind:
            yield from _read_folder(directory, folder, kind)


def _may_be_folder(directory: str, name: str) -> bool:
    """A broken link may have led to one."""
    return not name.startswith(".") and not os.path.isfile(os.path.join(directory, name))


def _read_folder(directory: str, folder: str, kind: str) -> list[Label]:
    place, start = os.path.join(directory, folder), os.path.abspath(directory)
    if not os.listdir(place):
        return []
    labels = [Label(os.path.relpath(path, directory), kind, start, place) for path in candidates_under(place)]
    if not labels:
        log.warning("%s holds no candidate files, so no labels come from it", place)
    return labels
