"""The extracted dataset: features and labels as TFDS array records, with no TensorFlow."""

import contextlib
import io
import itertools
import json
import math
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulsar_jax.data.inputs import find_candidates
from pulsar_jax.data.join import join_labels
from pulsar_jax.data.labels import read_labels
from pulsar_jax.data.loading import BLOCK_SIZE, load_readable
from pulsar_jax.errors import InputError
from pulsar_jax.features import Batch, stack_views, view_shapes
from pulsar_jax.output import progress, require_empty, temporary_beside, write_json

FORMAT_VERSION = 1
_DESCRIPTION = "pulsar_jax.json"
_SPLIT = "train"
_SHARD_SIZE = 4096  # TFDS holds a shard in memory while it writes

Block = tuple[list[str], Batch, list[int]]
"""Some candidates' names, views and labels."""


def is_dataset(path: str) -> bool:
    return os.path.isfile(os.path.join(path, _DESCRIPTION))


def extract_dataset(
    arguments: Sequence[str], recipe: str, label_sources: Sequence[str], output: Path
) -> tuple[int, int]:
    """Gives the numbers of candidates stored and left out."""
    require_empty(output)
    paths = find_candidates(arguments)
    labels = dict(zip(paths, join_labels(read_labels(label_sources), paths), strict=True))
    blocks = (
        (names, batch, [labels[name] for name in names]) for names, batch in load_readable(paths, recipe)
    )
    stored = write_dataset(blocks, len(paths), recipe, output)
    return stored, len(paths) - stored


def write_dataset(blocks: Iterable[Block], at_most: int, recipe: str, output: Path) -> int:
    """Gives the number stored. `output` appears only when it is whole."""
    stored = 0

    def examples() -> Iterator[tuple[int, dict[str, Any]]]:
        nonlocal stored
        for names, batch, labels in blocks:
            for row, (name, label) in enumerate(zip(names, labels, strict=True)):
                views = {view: values[row] for view, values in batch.items()}
                index, stored = stored, stored + 1
                yield index, {"name": os.fsencode(name), "index": index, "label": label, **views}

    scratch = temporary_beside(output.resolve())
    try:
        built = _build(examples(), math.ceil(at_most / _SHARD_SIZE), recipe, scratch)
        if not stored:
            raise InputError(f"none of the {at_most} candidates could be read")
        write_json(built / _DESCRIPTION, {"format_version": FORMAT_VERSION, "recipe": recipe})
        built.replace(output.resolve())
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return stored


def _build(examples: Iterator[tuple[int, dict[str, Any]]], shards: int, recipe: str, directory: Path) -> Path:
    import tensorflow_datasets as tfds

    # The usual builder needs TensorFlow once a dataset passes a gigabyte.
    class PulsarCandidates(tfds.core.dataset_builder.ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
        VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")

        def _info(self) -> tfds.core.DatasetInfo:
            views = {
                view: tfds.features.Tensor(shape=shape, dtype=np.float32, encoding="bytes")
                for view, shape in view_shapes(recipe).items()
            }
            features = {"name": tfds.features.Text(), "index": np.int64, "label": np.int64, **views}
            return tfds.core.DatasetInfo(
                builder=self,
                description=f"Candidates in the {recipe} recipe. Label -1 is unlabelled; NaN is missing.",
                features=tfds.features.FeaturesDict(features),
                disable_shuffling=True,
            )

        def _shard_iterators_per_split(self, _: object) -> dict[str, Any]:
            return {_SPLIT: [lambda: itertools.islice(examples, _SHARD_SIZE)] * shards}

    tfds.disable_progress_bar()
    # TFDS would otherwise ask Google's servers whether they host a dataset of this name.
    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    builder = PulsarCandidates(data_dir=directory, file_format="array_record")
    with contextlib.redirect_stdout(io.StringIO()):
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    return Path(builder.data_dir)


def read_dataset(path: str, recipe: str) -> Iterator[Block]:
    """In the order of extraction."""
    import tensorflow_datasets as tfds

    try:
        description = json.loads(Path(path, _DESCRIPTION).read_text())
        if description["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"{path}: dataset format {description['format_version']} needs a newer pulsar_jax"
            )
        if description["recipe"] != recipe:
            raise InputError(f"{path} holds the {description['recipe']} recipe, and the model needs {recipe}")
        source = tfds.builder_from_directory(path).as_data_source(split=_SPLIT)
        with progress("reading", len(source)) as bar:
            for start in range(0, len(source), BLOCK_SIZE):
                records = source.__getitems__(range(start, min(start + BLOCK_SIZE, len(source))))
                names = [os.fsdecode(record["name"]) for record in records]
                yield names, stack_views(records, recipe), [record["label"] for record in records]
                bar.update(len(records))
    except InputError:
        raise
    except Exception as error:  # array_record and protobuf each have their own kinds
        raise InputError(f"{path}: the dataset is damaged: {error}") from None
