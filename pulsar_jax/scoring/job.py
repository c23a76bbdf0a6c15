"""The `score` command's work: find inputs, score what the journal lacks, and write the result."""

import contextlib
import importlib.metadata
import logging
import math
import os
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from pulsar_jax import formats
from pulsar_jax.data.inputs import find_candidates
from pulsar_jax.data.labels import is_label_file
from pulsar_jax.data.loading import Row, in_blocks, load_blocks
from pulsar_jax.errors import InputError
from pulsar_jax.model_metadata import FILE_NAME, Metadata, find_model
from pulsar_jax.output import TEXT, atomic_open, progress
from pulsar_jax.scoring.journal import Journal, block_key, journal_for
from pulsar_jax.scoring.layouts import LAYOUTS, Layout

_ERRORS_LOGGED = 10

log = logging.getLogger(__name__)


def score_to_file(
    arguments: Sequence[str], model: str, output: str | None, layout_name: str, shard: tuple[int, int]
) -> int:
    """Gives the number of inputs that were not scored."""
    layout, (shard_index, shards) = LAYOUTS[layout_name], shard
    directory, metadata = find_model(model)
    if output is None:  # shards must not overwrite one another
        name, extension = os.path.splitext(layout.default_file)
        output = f"{name}.{shard_index}-of-{shards}{extension}" if shards > 1 else layout.default_file
    is_stream = _check_output(
        output, [argument.removeprefix("@") for argument in arguments] + [str(directory / FILE_NAME)]
    )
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
        with _open_stream(output) if is_stream else atomic_open(Path(output)) as file:
            file.write(layout.header(metadata.name))
            failed = _write_rows((row for key in keys for row in journal[key]), layout, file)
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


def _write_rows(rows: Iterable[Row], layout: Layout, file: IO[str]) -> int:
    failed = 0
    for row in rows:
        line = layout.line(row)
        file.write(line or "")
        failed += bool(row.error or line is None)
        # What the file leaves out is named here in full; what it holds, only in part.
        if line is None or (row.error and failed <= _ERRORS_LOGGED):
            log.warning("not scored: %s: %s", row.path, row.error or "this format cannot hold a line break")
    return failed
