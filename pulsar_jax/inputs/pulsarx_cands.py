"""The table ROOT.cands, which PulsarX writes beside its archives ROOT_00001.ar, ROOT_00002.ar and so on."""

import collections
import dataclasses
import logging
import math
import os
import re
from collections.abc import Sequence

import numpy as np

from pulsar_jax.errors import InputError

_ARCHIVE = re.compile(r"(?P<root>.*)_(?P<id>\d{5,9})\.[A-Za-z][^/]*", re.DOTALL)
_ACCELERATION = "acc_new"  # the one that the archive is folded at
_MAX_BYTES = 2**28  # a million candidates

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class CandsColumns:
    """A value for each path, which is empty or NaN where no table lists it."""

    beam: np.ndarray
    candidate_id: np.ndarray
    acceleration_m_s2: np.ndarray


@dataclasses.dataclass
class _Table:
    beam: str = ""
    accelerations: dict[int, float] = dataclasses.field(default_factory=dict)  # by id


def cands_columns(paths: Sequence[str]) -> CandsColumns:
    """A table that cannot be read is named in a warning, and stops nothing."""
    rows_of_table = collections.defaultdict(list)
    ids = np.zeros(len(paths), int)
    for row, path in enumerate(paths):
        archive = _ARCHIVE.fullmatch(path)
        if archive:
            rows_of_table[f"{archive['root']}.cands"].append(row)
            ids[row] = int(archive["id"])

    size = len(paths)
    columns = CandsColumns(np.full(size, "", object), np.full(size, np.nan), np.full(size, np.nan))
    for file in filter(os.path.isfile, rows_of_table):
        try:
            table = _read(file)
        except (InputError, OSError) as error:
            log.warning("%s; its archives get no beam, id or acceleration", error)
            continue
        rows = [row for row in rows_of_table[file] if ids[row] in table.accelerations]
        columns.beam[rows] = table.beam
        columns.candidate_id[rows] = ids[rows]
        columns.acceleration_m_s2[rows] = [table.accelerations[number] for number in ids[rows]]
        if len(rows) < len(rows_of_table[file]):
            log.warning("%s does not list %d of its archives", file, len(rows_of_table[file]) - len(rows))
    return columns


def _read(file: str) -> _Table:
    if os.path.getsize(file) > _MAX_BYTES:
        raise InputError(f"{file}: over the limit of {_MAX_BYTES >> 20} MiB")
    table = _Table()
    headings: list[str] = []
    with open(file, encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            cells = line.split()
            words = line.lower().split()
            if words[:1] == ["#beam"]:
                table.beam = " ".join(cells[1:])
            elif words[:1] == ["#id"] and _ACCELERATION in words:
                headings = words
            elif headings and cells and not cells[0].startswith("#"):
                _add_row(table, headings, cells, f"{file}, line {number}")
    if not headings:
        raise InputError(f"{file}: no header as PulsarX writes it, with #id and {_ACCELERATION} between tabs")
    return table


def _add_row(table: _Table, headings: list[str], cells: list[str], place: str) -> None:
    if len(cells) != len(headings):
        raise InputError(f"{place}: {len(cells)} values under {len(headings)} headings")
    cell = cells[headings.index(_ACCELERATION)]
    try:
        candidate_id = int(cells[0])
        acceleration = float(cell) + 0.0  # PulsarX writes zero as -0
    except ValueError:
        raise InputError(
            f"{place}: the id {cells[0]!r} or the {_ACCELERATION} {cell!r} is not a number"
        ) from None
    if table.accelerations.get(candidate_id, acceleration) != acceleration and not math.isnan(acceleration):
        raise InputError(f"{place}: id {candidate_id} is listed twice with different accelerations")
    table.accelerations[candidate_id] = acceleration
