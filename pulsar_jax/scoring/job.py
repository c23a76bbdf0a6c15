"""The `score` command's work: find inputs, score what the journal lacks, and write the result."""

import contextlib
import importlib.metadata
import itertools
import logging
import math
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np

from pulsar_jax import formats
from pulsar_jax.data.inputs import find_candidates
from pulsar_jax.data.labels import is_label_file
from pulsar_jax.data.loading import Row, in_blocks, load_blocks
from pulsar_jax.errors import InputError
from pulsar_jax.matching import Catalogue, Signals, group_repeats, match_known, read_catalogue
from pulsar_jax.model_metadata import FILE_NAME, Metadata, find_model
from pulsar_jax.output import TEXT, atomic_open, progress
from pulsar_jax.scoring.journal import Journal, block_key, journal_for
from pulsar_jax.scoring.layouts import LAYOUTS, Layout, Marks

_ERRORS_LOGGED = 10

log = logging.getLogger(__name__)


def score_to_file(
    arguments: Sequence[str],
    model: str,
    output: str | None,
    layout_name: str,
    shard: tuple[int, int],
    catalogue_path: str | None = None,
) -> int:
    """Gives the number of inputs that were not scored."""
    layout, (shard_index, shards) = LAYOUTS[layout_name], shard
    if catalogue_path is not None and not layout.has_marks:
        raise InputError(
            f"--format={layout_name} has no place for known pulsars: --catalogue needs --format=csv"
        )
    catalogue = None if catalogue_path is None else read_catalogue(catalogue_path)
    directory, metadata = find_model(model)
    if output is None:  # shards must not overwrite one another
        name, extension = os.path.splitext(layout.default_file)
        output = f"{name}.{shard_index}-of-{shards}{extension}" if shards > 1 else layout.default_file
    inputs = [argument.removeprefix("@") for argument in arguments] + [str(directory / FILE_NAME)]
    is_stream = _check_output(output, [*inputs, catalogue_path] if catalogue_path else inputs)
    paths = find_candidates(arguments)[shard_index::shards]
    if layout.base_names and len(set(map(os.path.basename, paths))) < len(paths):
        raise InputError(
            f"base names repeat, and --format={layout_name} has only those: score one beam at a time"
        )

    blocks = in_blocks(paths)
    scorer = f"{importlib.metadata.version('pulsar_jax')} {metadata} {os.getcwd()}"
    keys = [block_key(scorer, block) for block in blocks]
    with contextlib.ExitStack() as stack:
        journal = (
            Journal(stack.enter_context(tempfile.TemporaryFile()))
            if is_stream
            else stack.enter_context(journal_for(Path(output)))
        )
        waiting = {key: block for key, block in zip(keys, blocks, strict=True) if key not in journal}
        if done := len(paths) - sum(map(len, waiting.values())):
            log.info("resuming: %d of %d are already scored", done, len(paths))
        _score_blocks(waiting, directory, metadata, journal)
        marks = _mark(journal.rows(keys), catalogue, shard) if layout.has_marks else itertools.repeat(Marks())
        with _open_stream(output) if is_stream else atomic_open(Path(output)) as file:
            file.write(layout.header(metadata.name))
            failed = _write_rows(zip(journal.rows(keys), marks, strict=False), layout, file)
    log.info(
        "scored %d of %d candidates%s", len(paths) - failed, len(paths), "" if is_stream else f": {output}"
    )
    return failed


def _check_output(output: str, inputs: Sequence[str]) -> bool:
    """Whether it is a stream, which cannot be replaced as a file is."""
    if os.path.isdir(output) or not output or output.endswith(os.sep):
        raise InputError(f"--output={output} is a directory: name a file")
    if output in ("-", "/dev/stdout") or (os.path.exists(output) and not os.path.isfile(output)):
        return True
    # A slip such as `--output *.pfd` must not cost the user a candidate or their labels.
    if os.path.exists(output) and (formats.looks_like_candidate(output) or is_label_file(output)):
        raise InputError(f"--output={output} holds a candidate or labels, and would be overwritten")
    if os.path.exists(output) and any(
        os.path.exists(each) and os.path.samefile(each, output) for each in inputs
    ):
        raise InputError(f"--output={output} is one of the inputs, and would be overwritten")
    return False


def _open_stream(output: str) -> IO[str]:
    if output in ("-", "/dev/stdout"):
        return open(sys.stdout.fileno(), "w", closefd=False, **TEXT)
    return open(output, "w", **TEXT)


def _score_blocks(
    blocks: dict[bytes, Sequence[str]], directory: Path, metadata: Metadata, journal: Journal
) -> None:
    # Workers start reading while this process imports JAX and compiles.
    with contextlib.closing(load_blocks(list(blocks.values()), metadata.recipe, metadata.needs)) as loaded:
        from pulsar_jax import checkpoint, devices
        from pulsar_jax.scoring.model import Model

        devices.configure()
        model = Model(metadata, checkpoint.restore_params(directory, metadata))
        with progress("scoring", sum(map(len, blocks.values()))) as bar:
            for block, key in zip(loaded, blocks, strict=True):
                for row, logit in zip(
                    block.readable, model.unchecked_logits(block.views).tolist(), strict=True
                ):
                    if math.isfinite(logit):
                        row.logit = logit
                    else:
                        row.error = "its features are too extreme to give a score"
                journal[key] = block.rows
                bar.update(len(block.rows))


def _mark(rows: Iterable[Row], catalogue: Catalogue | None, shard: tuple[int, int]) -> Iterator[Marks]:
    numbers = ((row.period_s, row.dm, row.ra_deg, row.dec_deg, row.logit) for row in rows)
    *columns, logits = np.fromiter(numbers, (float, 5)).T
    signals, (shard_index, shards) = Signals(*columns), shard
    groups = group_repeats(signals, logits)
    # Shards take turns at the numbers, so that merging their files joins no groups.
    groups = np.where(groups, (groups - 1) * shards + shard_index + 1, 0)
    if catalogue is None:
        return map(Marks, groups.tolist())
    known = match_known(signals, catalogue)
    log.info("%d of %d candidates match a known pulsar", np.count_nonzero(known.name), len(signals))
    return map(Marks, groups.tolist(), known.name, known.harmonic, known.basis)


def _write_rows(rows: Iterable[tuple[Row, Marks]], layout: Layout, file: IO[str]) -> int:
    failed = 0
    for row, marks in rows:
        line = layout.line(row, marks)
        file.write(line or "")
        failed += bool(row.error or line is None)
        # What the file leaves out is named here in full; what it holds, only in part.
        if line is None or (row.error and failed <= _ERRORS_LOGGED):
            log.warning("not scored: %s: %s", row.path, row.error or "this format cannot hold a line break")
    return failed
