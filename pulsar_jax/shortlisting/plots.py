"""The four diagnostic plots, and the chart of why a candidate has its score."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import EngFormatter, MaxNLocator

from pulsar_jax.candidate import Candidate
from pulsar_jax.features.display import Display, shade_limits
from pulsar_jax.model.explanation import PART_TITLES, Explanation
from pulsar_jax.shortlisting.lettering import BLUE, INK, MUTED, RED
from pulsar_jax.shortlisting.numbers import spell

_TURNS = 2
_FEWEST_PIXELS = 100  # along each side of a panel
_BAR_HALF_HEIGHT = 0.32  # rows


def draw_profile(axes: Axes, display: Display) -> None:
    values = np.tile(display.profile, _TURNS)
    phases = (np.arange(len(values)) + 0.5) / len(display.profile)
    axes.plot(phases, values, color=INK, linewidth=1, drawstyle="steps-mid")
    _phase_axis(axes)
    axes.set_ylabel("Intensity (\N{GREEK SMALL LETTER SIGMA})")
    axes.yaxis.set_major_locator(_few_ticks())


def draw_dm_curve(axes: Axes, display: Display, candidate: Candidate) -> None:
    if display.dms is None or display.dm_curve is None or candidate.dm is None:
        return _say_absent(axes, "This file has no subbands.")
    axes.plot(display.dms, display.dm_curve, color=INK, linewidth=1)
    axes.axvline(candidate.dm, color=BLUE, linewidth=1, linestyle="--")
    axes.margins(x=0.01)
    axes.set(xlabel="DM (pc cm⁻³)", ylabel="Reduced χ²")
    axes.ticklabel_format(useOffset=False)
    axes.yaxis.set_major_formatter(_short_tick)
    axes.xaxis.set_major_locator(_few_ticks())
    axes.yaxis.set_major_locator(_few_ticks())


def draw_time_phase(axes: Axes, display: Display, candidate: Candidate) -> None:
    if display.time_phase is None:
        return _say_absent(axes, "This file has a single subint.")
    _draw_panel(axes, display.time_phase, 0, candidate.duration_s or len(candidate.time_phase))
    axes.set_ylabel("Time (s)" if candidate.duration_s else "Subint")


def draw_freq_phase(axes: Axes, display: Display) -> None:
    freqs = display.freqs_mhz
    if display.freq_phase is None or freqs is None:
        return _say_absent(axes, "This file has no subbands.")
    even, spacing = np.linspace(freqs[0], freqs[-1], len(freqs), retstep=True)
    _draw_panel(axes, display.freq_phase, freqs[0] - spacing / 2, freqs[-1] + spacing / 2)
    axes.set_ylabel("Frequency (MHz)")
    # Rows are equally tall, so a band with gaps is marked by row.
    if np.abs(freqs - even).max() > spacing / 2:
        marked = np.unique(np.linspace(0, len(freqs) - 1, 5).round().astype(int))
        axes.set_yticks(even[marked], [f"{freq:.0f}" for freq in freqs[marked]])


def draw_explanation(axes: Axes, explanation: Explanation) -> None:
    """A waterfall: each bar starts where the last ended, and the lowest is their sum."""
    effects = np.array([effect or 0 for effect in explanation.effects.values()])
    ends = np.append(effects.cumsum(), explanation.logit)
    starts = np.concatenate([[0], ends[:-2], [0]])
    rows = np.arange(len(ends))
    top, bottom = rows - _BAR_HALF_HEIGHT, rows + _BAR_HALF_HEIGHT
    bars = np.array([[starts, top], [ends, top], [ends, bottom], [starts, bottom]]).transpose(2, 0, 1)
    colours = [*(BLUE if effect >= 0 else RED for effect in effects), INK]
    axes.add_collection(PolyCollection(list(bars), facecolors=colours, linewidths=0))
    axes.vlines(ends[:-1], top[:-1], bottom[1:], color=MUTED, linewidth=0.5)
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlim(min(ends.min(), 0) - 0.2, max(ends.max(), 1) + 0.2)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_axis_off()

    lines = {PART_TITLES[part]: effect for part, effect in explanation.effects.items()}
    beside = axes.get_yaxis_transform()
    for row, (title, value) in enumerate((lines | {"Logit": explanation.logit}).items()):
        weight = "bold" if title == "Logit" else "normal"
        number = "none" if value is None else spell(value, "+z.1f")
        axes.text(-1.15, row, title, transform=beside, va="center_baseline", weight=weight)
        axes.text(-0.07, row, number, transform=beside, va="center_baseline", weight=weight, ha="right")


def _draw_panel(axes: Axes, panel: np.ndarray, bottom: float, top: float) -> None:
    faintest, strongest = shade_limits(panel)
    # PDF viewers blur an image of few pixels.
    rows, bins = (math.ceil(_FEWEST_PIXELS / size) for size in panel.shape)
    axes.imshow(
        np.tile(panel.repeat(rows, axis=0).repeat(bins, axis=1), _TURNS),
        cmap="Greys",
        vmin=faintest,
        vmax=strongest,
        extent=(0, _TURNS, bottom, top),
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    _phase_axis(axes)
    axes.yaxis.set_major_locator(_few_ticks())


def _phase_axis(axes: Axes) -> None:
    axes.set(xlim=(0, _TURNS), xticks=np.arange(2 * _TURNS + 1) / 2, xlabel="Phase (turns)")


def _few_ticks() -> MaxNLocator:
    return MaxNLocator(5, steps=[1, 2, 5, 10], min_n_ticks=3)


def _short_tick(value: float, _position: float) -> str:
    """A bright pulsar's would run into the next plot."""
    return EngFormatter(sep="").format_eng(value) if value >= 10_000 else f"{value:g}"


def _say_absent(axes: Axes, reason: str) -> None:
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_color("0.8")
    axes.text(0.5, 0.5, reason, color=MUTED, ha="center", va="center")
