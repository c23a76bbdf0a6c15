"""Takes a label's name apart, into the file that it points at and the directories that it gives."""

import dataclasses
import os
import re
import unicodedata

from pulsar_jax.inputs import sgan_arrays
from pulsar_jax.runtime.files import TEXT
from pulsar_jax.tables.labels import Label

Directories = tuple[str, ...]

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
# A folder such as plots/ or archives/ tells what kind of file it holds, and not whose.
_KIND_FOLDER = re.compile(
    r"(([a-z]+[_-])?(plot|png|image|img|fig|figure)|feature|npy|archive|ar|pfd|fold|cand|candidate)s?",
    re.IGNORECASE,
)


@dataclasses.dataclass(frozen=True, slots=True)
class Target:
    base: str  # the candidate's base name, or its stem if `by_stem`
    by_stem: bool
    indirect: bool  # the label names the candidate's plot or features, which may be kept apart from it
    absolute: bool
    written: Directories  # as the label gives them
    path: str  # from the label file's directory


def targets_of(label: Label) -> list[Target]:
    """As it is spelled, and then with backslashes taken as Windows means them."""
    spellings = dict.fromkeys((label.name, label.name.replace("\\", "/")))
    return [_target(spelling, label.directory) for spelling in spellings]


def _target(spelling: str, start: str) -> Target:
    name = sgan_arrays.input_name(spelling)
    by_stem = name.lower().endswith(".png")
    if by_stem:  # prepfold's plot is x.pfd.png, and other programs' is x.png
        name = name[: -len(".png")]
        by_stem = not name.endswith(".pfd")
    indirect = name != spelling
    directory, base = os.path.split(os.path.normpath(name))
    return Target(
        base=composed(base),
        by_stem=by_stem,
        indirect=indirect,
        absolute=bool(_ABSOLUTE.match(name)),
        written=split_directories(directory, indirect),
        path=os.path.normpath(os.path.join(start, name)),
    )


def split_directories(directory: str, indirect: bool) -> Directories:
    """Those that can tell candidates apart."""
    names = (name for name in composed(directory).split("/") if name not in ("", ".", ".."))
    return tuple(name for name in names if not (indirect and _KIND_FOLDER.fullmatch(name)))


def composed(name: str) -> str:
    """One spelling of a name: macOS stores an accent apart from its letter, and a C locale as bytes."""
    codec = TEXT["encoding"], TEXT["errors"]
    return unicodedata.normalize("NFC", name.encode(*codec).decode(*codec))
