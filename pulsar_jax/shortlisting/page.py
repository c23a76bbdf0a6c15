"""Lays out one candidate's page, in the shape of a slide. Lengths are in inches from the top left."""

import contextlib
import dataclasses
import io
from collections.abc import Mapping, Sequence

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pulsar_jax.candidate import Candidate
from pulsar_jax.errors import CandidateError
from pulsar_jax.features.display import display_of
from pulsar_jax.model.explanation import HOW_TO_READ, PART_TITLES, Explanation
from pulsar_jax.shortlisting import plots
from pulsar_jax.shortlisting.lettering import BLUE, FONT, INK, MUTED, RED, shortened, wrapped, write

_WIDTH, _HEIGHT = 12.8, 7.2
_MARGIN = 0.4
_FACT_WIDTH = 1.52
_PLOT_LEFTS, _PLOT_WIDTH = (1.0, 5.25), 3.35
_CURVE_TOP, _CURVE_HEIGHT = 1.8, 1.3
_PANEL_TOP, _PANEL_HEIGHT = 3.95, 2.4
_SIDE = 8.95  # the left of the column of words
_SIDE_LETTERS = 48
_NOTES_TOP = _PANEL_TOP
_LINE_HEIGHT = 0.178
_FOOT = 6.92


@dataclasses.dataclass(frozen=True)
class Sheet:
    """What a page shows.

    Attributes:
        candidate: or why it could not be read.
        explanation: or why there is none.
        notes: paragraphs, by heading.
        place: its rank, for the top right corner.
    """

    title: str
    facts: Mapping[str, str]
    candidate: Candidate | str
    explanation: Explanation | str
    notes: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    place: str = ""
    warning: str = ""
    footer: str = ""


class _Page(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows it, whether or not pyplot is in use."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def page_style() -> contextlib.AbstractContextManager[None]:
    """A user's own Matplotlib settings would break the layout, and journals refuse Type 3 fonts."""
    own = {"font.family": FONT, "font.size": 10, "text.color": INK, "pdf.fonttype": 42}
    return matplotlib.style.context(["default", own])


def draw_page(sheet: Sheet) -> Figure:
    """Call it within `page_style`."""
    figure = _Page((_WIDTH, _HEIGHT))
    _draw_head(figure, sheet)
    if isinstance(sheet.candidate, str):
        _say_why_no_plots(figure, f"The file could not be read: {sheet.candidate}")
    else:
        _draw_plots(figure, sheet.candidate)
    _draw_why(figure, sheet.explanation)
    _draw_notes(figure, sheet.notes)
    write(figure, _MARGIN, _FOOT, shortened(sheet.footer, 170), 7.5, color=MUTED)
    return figure


def draw_notice(title: str, lines: Sequence[str]) -> Figure:
    """A page of words alone."""
    figure = _Page((_WIDTH, _HEIGHT))
    write(figure, _MARGIN, 0.3, title, 17, weight="bold")
    write(figure, _MARGIN, 1.0, "\n".join(part for line in lines for part in wrapped(line, 110)), 13)
    return figure


def _draw_head(figure: Figure, sheet: Sheet) -> None:
    title = shortened(sheet.title, 80)
    write(figure, _MARGIN, 0.5, title, min(17, 820 / max(len(title), 1)), weight="bold", va="baseline")
    right = _WIDTH - _MARGIN
    write(figure, right, 0.22, sheet.place, 10, color=MUTED, ha="right")
    write(figure, right, 0.42, sheet.warning, 10, color=RED, weight="bold", ha="right")
    for column, (heading, value) in enumerate(sheet.facts.items()):
        left = _MARGIN + column * _FACT_WIDTH
        write(figure, left, 0.88, heading, 9, color=MUTED, va="baseline")
        write(figure, left, 1.15, shortened(value, 12), 14, color=BLUE if column == 0 else INK, va="baseline")


def _draw_plots(figure: Figure, candidate: Candidate) -> None:
    def plot(view: str, column: int, top: float, height: float) -> Axes:
        _heading(figure, _PLOT_LEFTS[column], top, PART_TITLES[view])
        return _axes(figure, _PLOT_LEFTS[column], top, _PLOT_WIDTH, height)

    try:
        display = display_of(candidate)
    except CandidateError as error:
        return _say_why_no_plots(figure, f"Averaged down to fit the page, {error.cause}")
    plots.draw_profile(plot("pulse_profile", 0, _CURVE_TOP, _CURVE_HEIGHT), display)
    plots.draw_dm_curve(plot("dm_curve", 1, _CURVE_TOP, _CURVE_HEIGHT), display, candidate)
    plots.draw_time_phase(plot("time_phase", 0, _PANEL_TOP, _PANEL_HEIGHT), display, candidate)
    plots.draw_freq_phase(plot("freq_phase", 1, _PANEL_TOP, _PANEL_HEIGHT), display)


def _say_why_no_plots(figure: Figure, reason: str) -> None:
    write(figure, _PLOT_LEFTS[0], _PANEL_TOP, "\n".join(wrapped(reason, 70)[:8]), 13, color=RED)


def _draw_why(figure: Figure, explanation: Explanation | str) -> None:
    _heading(figure, _SIDE, _CURVE_TOP, "Why this score")
    if isinstance(explanation, str):
        lines = wrapped(f"Not shown: {explanation}.", _SIDE_LETTERS)
        return write(figure, _SIDE, _CURVE_TOP, "\n".join(lines[:8]), 9.5, color=MUTED)
    plots.draw_explanation(_axes(figure, _SIDE + 1.85, _CURVE_TOP, 1.6, _CURVE_HEIGHT), explanation)
    caption = "\n".join(wrapped(HOW_TO_READ, 64))
    write(figure, _SIDE, _CURVE_TOP + _CURVE_HEIGHT + 0.06, caption, 7.5, color=MUTED, linespacing=1.15)


def _draw_notes(figure: Figure, notes: Mapping[str, Sequence[str]]) -> None:
    top = _NOTES_TOP
    for heading, paragraphs in notes.items():
        lines = [line for text in paragraphs for line in wrapped(text, _SIDE_LETTERS)]
        _heading(figure, _SIDE, top, heading)
        write(figure, _SIDE, top, "\n".join(lines), 9.5)
        top += len(lines) * _LINE_HEIGHT + 0.34


def _heading(figure: Figure, left: float, above: float, text: str) -> None:
    write(figure, left, above - 0.08, text, 11, weight="bold", va="baseline")


def _axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    return figure.add_axes((left / _WIDTH, 1 - (top + height) / _HEIGHT, width / _WIDTH, height / _HEIGHT))
