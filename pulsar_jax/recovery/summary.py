"""The result in words and two small tables, for the terminal and summary.txt."""

import itertools
from collections.abc import Sequence

from pulsar_jax.recovery.experiment import Experiment
from pulsar_jax.recovery.rates import WANTED_RECALLS, Depth, Recall

TITLE = "Completeness of the classifier, from pulsar-jax completeness\n"
_CAVEAT = (
    "The pulsars are simulated. This measures the classifier and not the search: it takes every pulsar\n"
    "to have been found and folded, so multiply it by the completeness of the search."
)


def summary_text(
    experiment: Experiment, recalls: Sequence[Recall], depths: Sequence[Depth], threshold: float
) -> str:
    injections, listed = experiment.injections, experiment.list_length
    unread = len(experiment.survey) - listed
    lines = [
        TITLE,
        _CAVEAT,
        "",
        f"{len(injections):,} pulsars were put in {len(set(injections.host)):,} of the {listed:,} scored "
        "candidates." + (f" {unread:,} more could not be scored: see unread.csv." if unread else ""),
        f"Model {experiment.model}, seed {experiment.seed}. Brackets hold 95% intervals.",
        "",
        f"Recall at a score of {threshold:g} or more",
        f"{'S/N':>11}{'injected':>10}{'found':>8}   recall",
        *(_recall_line(row) for row in recalls if row.quantity == "snr"),
        "",
        f"How far down the list of {listed:,} one must look",
        f"{'S/N':>11}" + "".join(f"{f'for {recall:.0%}':>27}" for recall in WANTED_RECALLS),
    ]
    for band, rows in itertools.groupby(depths, lambda row: _span(row.snr_low, row.snr_high)):
        cells = (f"{row.rank:,} ({row.rank_low:,} to {row.rank_high:,})" for row in rows)
        lines.append(band + "".join(f" {cell:>26}" for cell in cells))
    return "\n".join(lines) + "\n"


def _recall_line(row: Recall) -> str:
    counts = f"{_span(row.low, row.high)}{row.injected:>10,}{row.found:>8,}"
    return f"{counts}   {row.recall:.3f} ({row.recall_low:.3f} to {row.recall_high:.3f})"


def _span(low: float, high: float) -> str:
    return f"{f'{low:g} to {high:g}':>11}"
