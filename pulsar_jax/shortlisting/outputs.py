"""Writes shortlist.csv and shortlist.pdf together, over nothing but an earlier shortlist."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from pulsar_jax.errors import InputError
from pulsar_jax.runtime.files import atomic_open
from pulsar_jax.scoring.outputs import is_same_file
from pulsar_jax.shortlisting.page import page_style
from pulsar_jax.tables.layouts import first_lines, starts_full_table, write_scores
from pulsar_jax.tables.scores import Scores

TABLE_NAME, PAGES_NAME = "shortlist.csv", "shortlist.pdf"
_CREATOR = "pulsar-jax shortlist"


def check_output(output: str, inputs: Sequence[str]) -> None:
    """The table looks like any other of scores, so only the PDF beside it shows where it came from."""
    if not output or (os.path.lexists(output) and not os.path.isdir(output)):
        raise InputError(f"--output={output} is not a directory: name one, such as shortlist/")
    table, pages = Path(output, TABLE_NAME), Path(output, PAGES_NAME)
    if any(is_same_file(file, str(table)) for file in inputs):
        raise InputError(f"{table} is an input, so it will not be overwritten: choose another --output")
    if pages.exists() and not _is_shortlist_pdf(pages):
        raise InputError(f"{pages} is not as `shortlist` wrote it: move it, or choose another --output")
    if table.exists() and not (pages.exists() and _has_only_scores_columns(table)):
        raise InputError(
            f"{table} has been edited or has no {PAGES_NAME} beside it: move it, or choose another --output"
        )


def write_outputs(directory: Path, listed: Scores, pages: Iterable[Figure]) -> None:
    """Neither file is replaced until both are written. `pages` may be drawn as they are needed."""
    # Without a date, the same scores give the same bytes.
    about = {"Title": "Pulsar candidate shortlist", "Creator": _CREATOR, "CreationDate": None}
    with atomic_open(directory / TABLE_NAME) as table:
        write_scores(listed, table)
        table.flush()
        with (
            atomic_open(directory / PAGES_NAME, "wb") as file,
            page_style(),
            PdfPages(file, metadata=about) as pdf,
        ):
            for page in pages:
                pdf.savefig(page)


def _is_shortlist_pdf(path: Path) -> bool:
    """A viewer that saves notes adds them after the first end mark."""
    content = path.read_bytes() if path.is_file() else b""
    return f"/Creator ({_CREATOR})".encode() in content and content.count(b"\n%%EOF") == 1


def _has_only_scores_columns(path: Path) -> bool:
    lines = first_lines(str(path)) if path.is_file() else []
    return bool(lines) and starts_full_table(lines)
