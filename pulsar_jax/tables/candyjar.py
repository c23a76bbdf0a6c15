"""CandyJar's candidates.csv, whose scores are filled in while every other byte stays.

CandyJar splits a line at each comma and knows no quotes, so the same is done here.
"""

import collections
import dataclasses
import math
import os
from collections.abc import Mapping, Sequence

from pulsar_jax.errors import InputError
from pulsar_jax.inputs.paths import stem
from pulsar_jax.runtime.files import TEXT
from pulsar_jax.tables.delimited import normalise_heading, parse_number, place
from pulsar_jax.tables.scores import NUMBER_SPELLINGS

FORMAT = "candyjar"
DEFAULT_FILE = "candidates.csv"

_PLOT = "png_path"
_SCORES = (
    "pics_trapum_ter5",
    "pics_palfa",
    "pics_meerkat_l_sband_combined_best_recall",
    "pics_palfa_meerkat_l_sband_best_fscore",
)
_HEADER_SEARCH_BYTES = 2**16


@dataclasses.dataclass(frozen=True, slots=True)
class PlotRow:
    index: int  # among the file's lines
    plot: str


@dataclasses.dataclass(frozen=True)
class Filled:
    lines: list[str]
    unscored: list[str]  # names the rows that got no score
    gaps: list[str]  # those of them that had none before


@dataclasses.dataclass(frozen=True)
class Candidates:
    file: str
    lines: list[str]
    header_indices: list[int]  # files that were joined repeat their header
    headings: list[str]
    rows: list[PlotRow]

    def filled(self, score_of_plot: Mapping[str, float]) -> Filled:
        """A score column that the file lacks is added at the end. A row without a score keeps its cells."""
        added = [heading for heading in _SCORES if heading not in self.headings]
        positions = [at for at, heading in enumerate(self.headings + added) if heading in _SCORES]
        lines = list(self.lines)
        for index in self.header_indices:
            lines[index] = _with_cells(lines[index], _cells(lines[index]) + added)
        unscored = []
        gaps = []
        for row in self.rows:
            cells = _cells(lines[row.index])
            cells[len(self.headings) : len(self.headings)] = [""] * len(added)
            score = score_of_plot.get(row.plot, math.nan)
            if math.isnan(score):
                unscored.append(f"{place(self.file, row.index + 1)}: {row.plot}")
                if any(parse_number(cells[at]) is None for at in positions):
                    gaps.append(unscored[-1])
            else:
                for at in positions:
                    cells[at] = format(score, NUMBER_SPELLINGS["score"])
            lines[row.index] = _with_cells(lines[row.index], cells)
        return Filled(lines, unscored, gaps)


def read_candidates(file: str) -> Candidates:
    if not os.path.exists(file):
        raise InputError(f"{file} does not exist: --format={FORMAT} fills in the file that --output names")
    with open(file, **TEXT) as text:
        if not any(map(_is_header, text.read(_HEADER_SEARCH_BYTES).splitlines())):
            raise InputError(
                f"{file} is not CandyJar's {DEFAULT_FILE}, which is UTF-8 text with commas, no quotes "
                f"and a {_PLOT} column"
            )
        text.seek(0)
        lines = text.readlines()
    header_indices = [index for index, line in enumerate(lines) if _is_header(line)]
    headings = _headings(lines[header_indices[0]])
    if "classification" in headings:
        raise InputError(f"{file} holds CandyJar's labels, and would be overwritten: name {DEFAULT_FILE}")

    rows = []
    for index in range(header_indices[0], len(lines)):
        line = lines[index]
        where = place(file, index + 1)
        if _is_header(line) and _headings(line) != headings:
            raise InputError(f"{where}: this header differs from the first")
        if _is_header(line) or line.startswith("#") or not line.replace(",", "").strip():
            continue
        cells = _cells(line)
        if len(cells) != len(headings):
            raise InputError(
                f"{where}: {len(cells)} cells under {len(headings)} headings, split at each comma"
            )
        rows.append(PlotRow(index, cells[headings.index(_PLOT)].strip()))
    return Candidates(file, lines, header_indices, headings, rows)


def match_plots(table: Candidates, paths: Sequence[str]) -> dict[str, str]:
    """The input that each plot shows, where there is one. Folders decide among those of one name."""
    paths_named = collections.defaultdict(list)
    for path in paths:
        # prepfold's plot is x.pfd.png, and PulsarX's is x.png.
        for name in {os.path.basename(path), stem(os.path.basename(path))}:
            paths_named[name].append(path)
    plots_named = collections.defaultdict(list)
    for plot in dict.fromkeys(row.plot for row in table.rows):
        plots_named[stem(os.path.basename(plot))].append(plot)

    matches = {}
    for name, plots in plots_named.items():
        common = set.intersection(*map(_folders, plots))
        in_folder = collections.defaultdict(set)
        for path in paths_named[name]:
            for folder in _folders(os.path.abspath(path)):
                in_folder[folder].add(path)
        for plot in plots:
            # A folder that sets a plot apart from its namesakes, such as its beam's, must hold its file too.
            required = [in_folder[folder] for folder in _folders(plot) - common]
            possible = set.intersection(*required) if required else set(paths_named[name])
            for folder in sorted(common):
                possible = possible & in_folder[folder] or possible
            if len(possible) > 1:
                first, second, *_ = sorted(possible)
                raise InputError(
                    f"{table.file}: {plot} could show {first} or {second}: score only one of them"
                )
            if possible:
                matches[plot] = possible.pop()
    if not matches:
        raise InputError(f"{table.file}: no {_PLOT} shares its name with an input, such as {paths[0]}")
    return matches


def _folders(path: str) -> set[str]:
    return set(os.path.dirname(path).split("/")) - {"", os.curdir, os.pardir}


def _is_header(line: str) -> bool:
    return _PLOT in line.lower() and _PLOT in _headings(line)


def _headings(line: str) -> list[str]:
    return list(map(normalise_heading, _cells(line)))


def _cells(line: str) -> list[str]:
    return line.rstrip("\r\n").split(",")


def _with_cells(line: str, cells: Sequence[str]) -> str:
    ending = line[len(line.rstrip("\r\n")) :]
    return ",".join(cells) + ending
