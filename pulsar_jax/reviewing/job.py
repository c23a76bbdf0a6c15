"""The `review` command's work: pick rows, read their candidates, and write the page."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.matching import read_catalogue
from pulsar_jax.reviewing.entries import load_entries
from pulsar_jax.reviewing.marks import mark
from pulsar_jax.reviewing.page import is_page, printable, render_page
from pulsar_jax.reviewing.picking import PICKS
from pulsar_jax.runtime.files import atomic_open
from pulsar_jax.tables.join import join_labels
from pulsar_jax.tables.labels import UNLABELLED, read_labels
from pulsar_jax.tables.reading import read_scores
from pulsar_jax.tables.scores import Scores

_PROBLEMS_LOGGED = 10

log = logging.getLogger(__name__)


def review_to_file(
    files: Sequence[str], output: str, pick: str, count: int, catalogue_file: str | None, skip: Sequence[str]
) -> int:
    """Gives the number of scored candidates that were wanted and could not be read."""
    _check_output(output)
    catalogue = None if catalogue_file is None else read_catalogue(catalogue_file)
    scores = read_scores(files)
    picked = PICKS[pick](scores, _eligible_rows(scores, files, skip), count)
    entries = load_entries(scores, picked.rows)
    unread = picked.unread | {entry.path: entry.problem for entry in entries if not entry.plots}
    if not any(entry.plots for entry in entries):
        path, cause = next(iter(unread.items()))
        raise InputError(
            f"no candidate could be read, such as {printable(path)}: {cause}; run from where `score` ran"
        )
    mark(entries, catalogue)
    unscored = {
        scores.path[row]: f"not scored: {scores.error[row] or 'no cause is given'}"
        for row in np.flatnonzero(~scores.scored)
    }
    with atomic_open(Path(output)) as file:
        file.write(render_page(entries, scores, files, pick, picked.unread | unscored))
    _log_problems(picked.unread | {entry.path: entry.problem for entry in entries if entry.problem})
    if unscored:
        log.warning("rows without a score, which the page lists apart: %d", len(unscored))
    log.info("wrote %d of %d candidates: %s", len(entries), len(scores), output)
    return len(unread)


def _check_output(output: str) -> None:
    """Only an earlier page is replaced, so no slip can cost an input, a candidate or labels."""
    if os.path.isdir(output) or output in ("", "-") or output.endswith(os.sep):
        raise InputError(f"--output={output} is not a file: name one, such as review.html")
    if os.path.exists(output) and not (
        os.path.isfile(output) and (not os.path.getsize(output) or is_page(output))
    ):
        raise InputError(f"--output={output} exists and is not a review page, so it will not be overwritten")


def _eligible_rows(scores: Scores, files: Sequence[str], skip: Sequence[str]) -> np.ndarray:
    eligible = scores.scored
    if skip:
        eligible &= join_labels(read_labels(skip), scores.path.tolist()) == UNLABELLED
    if not eligible.any():
        raise InputError(f"no candidate in {', '.join(files)} has a score{' and no label' if skip else ''}")
    return np.flatnonzero(eligible)


def _log_problems(problems: Mapping[str, str]) -> None:
    for path in list(problems)[:_PROBLEMS_LOGGED]:
        log.warning("%s: %s", printable(path), problems[path])
    if len(problems) > _PROBLEMS_LOGGED:
        log.warning("and %d more, which the page reports", len(problems) - _PROBLEMS_LOGGED)
