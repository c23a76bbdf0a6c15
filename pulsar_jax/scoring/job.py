"""The `score` command's work: find inputs, score what the journal lacks, and write the result."""

import contextlib
import dataclasses
import importlib.metadata
import logging
import math
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from pulsar_jax import formats
from pulsar_jax.errors import InputError
from pulsar_jax.inputs.loading import in_blocks, load_blocks
from pulsar_jax.inputs.paths import find_candidates
from pulsar_jax.matching import Catalogue, read_catalogue
from pulsar_jax.model.metadata import FILE_NAME, Metadata, find_model
from pulsar_jax.runtime.files import TEXT, atomic_open
from pulsar_jax.runtime.progress import progress
from pulsar_jax.scoring.journal import Journal, block_key, journal_for
from pulsar_jax.tables.labels import is_label_file
from pulsar_jax.tables.layouts import LAYOUTS, write_scores
from pulsar_jax.tables.marking import mark
from pulsar_jax.tables.scores import Scores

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
    layout = LAYOUTS[layout_name]
    shard_index, shards = shard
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
        done = len(paths) - sum(map(len, waiting.values()))
        if done:
            log.info("resuming: %d of %d are already scored", done, len(paths))
        _score_blocks(waiting, directory, metadata, journal)
        scores = Scores.from_rows(journal.rows(keys))
        scores = dataclasses.replace(scores, model=np.full(len(scores), metadata.identity, object))
        if layout.has_marks:
            scores = _marked(scores, catalogue, shard)
        with _open_stream(output) if is_stream else atomic_open(Path(output)) as file:
            written = write_scores(scores, file, layout_name, metadata.name)
    _log_failures(scores, written)
    succeeded = int(np.count_nonzero(written & scores.scored))
    log.info("scored %d of %d candidates%s", succeeded, len(paths), "" if is_stream else f": {output}")
    return len(paths) - succeeded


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
        from pulsar_jax.model import checkpoint
        from pulsar_jax.model.model import Model
        from pulsar_jax.runtime import devices

        devices.configure()
        model = Model(metadata, checkpoint.restore_params(directory, metadata))
        with progress("scoring", sum(map(len, blocks.values()))) as bar:
            for block, key in zip(loaded, blocks, strict=True):
                logits = model.unchecked_logits(block.views).tolist()
                for row, logit in zip(block.readable, logits, strict=True):
                    if math.isfinite(logit):
                        row.logit = logit
                    else:
                        row.error = "its features are too extreme to give a score"
                journal[key] = block.rows
                bar.update(len(block.rows))


def _marked(scores: Scores, catalogue: Catalogue | None, shard: tuple[int, int]) -> Scores:
    shard_index, shards = shard
    scores = mark(scores, catalogue)
    if catalogue is not None:
        log.info(
            "%d of %d candidates match a known pulsar", np.count_nonzero(scores.known_pulsar), len(scores)
        )
    # Shards take turns at the numbers, so that joining their files joins no groups.
    return dataclasses.replace(scores, group=(scores.group - 1) * shards + shard_index + 1)


def _log_failures(scores: Scores, written: np.ndarray) -> None:
    """What the file leaves out is named in full; what it holds, only in part."""
    for number, row in enumerate(np.flatnonzero(~(written & scores.scored))):
        if not written[row] or number < _ERRORS_LOGGED:
            cause = scores.error[row] or "this format cannot hold a line break"
            log.warning("not scored: %s: %s", scores.path[row], cause)
