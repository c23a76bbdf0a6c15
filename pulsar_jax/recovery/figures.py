"""Figures at the widths of a journal's page and column."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullFormatter, NullLocator

from pulsar_jax.recovery.experiment import Experiment
from pulsar_jax.recovery.injecting import SNR_RANGE
from pulsar_jax.recovery.rates import SNR_BANDS, WANTED_RECALLS, Band, Recall, in_band

STYLE: dict[Any, Any] = {
    "font.family": "STIXGeneral",
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "pdf.fonttype": 42,  # journals refuse Type 3
}
_AXIS_TITLES = {"period_ms": "Period (ms)", "dm": "DM (pc cm$^{-3}$)", "duty_cycle": "Duty cycle"}
# They differ in grey and to the colour-blind too.
_COLOURS = ("#999999", "#D55E00", "#009E73", "#0072B2")
_MARKERS = "v^so"
_LINES = (":", "-.", "--", "-")
_FEWEST_TO_PLOT = 20
_CAVEAT = "Simulated pulsars in the survey's own candidates. Recall of the classifier, not of the search."


def recall_figure(table: Sequence[Recall], threshold: float) -> Figure:
    figure = Figure(figsize=(7.1, 5.3), layout="constrained")
    by_snr, *others = figure.subplots(2, 2, sharey=True, gridspec_kw={"wspace": 0.05}).flat
    _draw_recall(by_snr, _rows(table, "snr", SNR_RANGE), color="black", marker="o", label="as injected")
    hollow = {"color": "0.45", "marker": "s", "markerfacecolor": "white", "linestyle": "--"}
    _draw_recall(by_snr, _rows(table, "measured_snr", SNR_RANGE), **hollow, label="as measured in the fold")
    by_snr.set(xlabel="S/N", xscale="log", xlim=SNR_RANGE, ylim=(0, 1.04))
    _label_plainly(by_snr.xaxis)
    by_snr.xaxis.set_major_locator(FixedLocator((4, 6, 8, 10, 15, 20, 30, 50, 100)))
    by_snr.xaxis.set_minor_locator(NullLocator())
    if by_snr.lines:
        by_snr.legend(loc="lower right")

    legend: dict[object, Artist] = {}
    for axes, (quantity, title) in zip(others, _AXIS_TITLES.items(), strict=True):
        for band, colour, marker, line in zip(SNR_BANDS, _COLOURS, _MARKERS, _LINES, strict=True):
            style = {"color": colour, "marker": marker, "linestyle": line, "label": _band_title(band)}
            _draw_recall(axes, _rows(table, quantity, band), **style)
        legend |= {line.get_label(): line for line in axes.lines}
        axes.set(xlabel=title, xscale="log")
        _label_plainly(axes.xaxis)
    if legend:
        figure.legend(handles=legend.values(), loc="outside upper center", ncols=len(legend))
    for axes in figure.axes:
        if not axes.lines:
            axes.text(0.5, 0.5, "too few injections", ha="center", transform=axes.transAxes)
        if axes in (by_snr, others[1]):
            axes.set_ylabel(f"Recall at score \N{GREATER-THAN OR EQUAL TO} {threshold:g}")
    for axes, letter in zip(figure.axes, "abcd", strict=True):
        axes.set_title(f"({letter})", loc="left", fontsize=10, pad=3)
    figure.supxlabel(_CAVEAT, fontsize=8, color="0.3")
    return figure


def depth_figure(experiment: Experiment) -> Figure:
    figure = Figure(figsize=(3.5, 3.5), layout="constrained")
    length, injections = experiment.list_length, experiment.injections
    axes = figure.add_subplot(xscale="log", xlim=(1, length + 1), ylim=(0, 1.04))
    axes.set(xlabel=f"Candidates inspected, of {length:,}", ylabel="Recall")
    for recall in WANTED_RECALLS:
        axes.axhline(recall, color="0.8", linewidth=0.6, zorder=0)
        axes.text(
            1.01,
            recall,
            f"{recall:.0%}",
            transform=axes.get_yaxis_transform(),
            va="center",
            fontsize=8,
            color="0.3",
        )
    depths = np.unique(np.geomspace(1, length + 1, 400).round())
    for band, colour, line in zip(SNR_BANDS, _COLOURS, _LINES, strict=True):
        ranks = np.sort(injections.rank[in_band(injections, band)])
        if len(ranks):
            recalls = np.searchsorted(ranks, depths, side="right") / len(ranks)
            axes.plot(depths, recalls, color=colour, linestyle=line, label=_band_title(band))
    _label_plainly(axes.xaxis)
    figure.legend(loc="outside upper center", ncols=2)
    figure.supxlabel(_CAVEAT.replace(". ", ".\n"), fontsize=8, color="0.3")
    return figure


def _rows(table: Sequence[Recall], quantity: str, band: Band) -> list[Recall]:
    rows = (row for row in table if row.quantity == quantity and (row.snr_low, row.snr_high) == band)
    return [row for row in rows if row.injected >= _FEWEST_TO_PLOT]


def _draw_recall(axes: Axes, rows: Sequence[Recall], **style: Any) -> None:
    if rows:
        middles = [(row.low * row.high) ** 0.5 for row in rows]
        lows, highs = [row.recall_low for row in rows], [row.recall_high for row in rows]
        axes.fill_between(middles, lows, highs, color=style["color"], alpha=0.17, linewidth=0)
        axes.plot(middles, [row.recall for row in rows], **style)


def _label_plainly(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    if high < 1e5:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def _band_title(band: Band) -> str:
    return "S/N {:g}\N{EN DASH}{:g}".format(*band)
