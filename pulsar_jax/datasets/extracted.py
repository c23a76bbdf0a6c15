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
from typing import Any, NamedTuple

import numpy as np

from pulsar_jax.errors import InputError
from pulsar_jax.features import Batch, view_shapes
from pulsar_jax.inputs.loading import BLOCK_SIZE, in_blocks, load_blocks, log_errors
from pulsar_jax.inputs.paths import find_candidates
from pulsar_jax.runtime.files import atomic_directory, require_empty, write_json
from pulsar_jax.runtime.progress import progress
from pulsar_jax.runtime.versions import check_format_version
from pulsar_jax.tables.join import label_values, match_labels
from pulsar_jax.tables.labels import UNLABELLED, read_labels

FORMAT_VERSION = 1
FACTS = ("period_s", "dm", "ra_deg", "dec_deg")
_DESCRIPTION = "pulsar_jax.json"
_SPLIT = "train"
_SHARD_SIZE = 4096  # TFDS holds a shard in memory while it writes


class Records(NamedTuple):
    """Some of a dataset's candidates.

    Attributes:
        pulsars: the name of each one's pulsar, if its label gave one.
        facts: (candidates, 4), the values of FACTS. They show which are repeats. NaN is unknown.
    """

    names: list[str]
    views: Batch
    labels: list[int]
    pulsars: list[str]
    facts: np.ndarray

    @classmethod
    def unlabelled(cls, names: list[str], views: Batch) -> "Records":
        count = len(names)
        return cls(names, views, [UNLABELLED] * count, [""] * count, np.full((count, len(FACTS)), np.nan))


def file_records(paths: Sequence[str], recipe: str) -> Iterator[Records]:
    """Unlabelled. Whatever cannot be read is left out with a warning."""
    with progress("reading", len(paths)) as bar:
        for block in load_blocks(in_blocks(paths), recipe):
            log_errors(block.rows)
            bar.update(len(block.rows))
            if block.readable:
                names = [row.path for row in block.readable]
                facts = np.array([[getattr(row, fact) for fact in FACTS] for row in block.readable], float)
                yield Records.unlabelled(names, block.views)._replace(facts=facts)


def is_dataset(path: str) -> bool:
    return os.path.isfile(os.path.join(path, _DESCRIPTION))


def extract_dataset(
    arguments: Sequence[str], recipe: str, label_sources: Sequence[str], output: Path
) -> tuple[int, int]:
    """Gives the numbers of candidates stored and left out."""
    require_empty(output)
    paths = find_candidates(arguments)
    matched, _ = match_labels(read_labels(label_sources), paths)
    labels = dict(zip(paths, label_values(matched, len(paths)), strict=True))
    pulsars = {paths[row]: label.pulsar for row, label in matched.items()}
    blocks = (
        records._replace(
            labels=[labels[name] for name in records.names],
            pulsars=[pulsars.get(name, "") for name in records.names],
        )
        for records in file_records(paths, recipe)
    )
    stored = write_dataset(blocks, len(paths), recipe, output)
    return stored, len(paths) - stored


def write_dataset(blocks: Iterable[Records], at_most: int, recipe: str, output: Path) -> int:
    """Gives the number stored. `output` appears only when it is whole."""
    stored = 0

    def examples() -> Iterator[tuple[int, dict[str, Any]]]:
        nonlocal stored
        for records in blocks:
            for row, name in enumerate(records.names):
                example = {
                    "name": os.fsencode(name),
                    "index": stored,
                    "label": records.labels[row],
                    "pulsar": os.fsencode(records.pulsars[row]),
                    "facts": records.facts[row],
                    **{view: values[row] for view, values in records.views.items()},
                }
                stored += 1
                yield stored - 1, example

    with atomic_directory(output) as unfinished:
        scratch = unfinished / "scratch"
        try:
            built = _build(examples(), math.ceil(at_most / _SHARD_SIZE), recipe, scratch.resolve())
        except RuntimeError as error:  # how array_record reports a full disk
            raise OSError(f"{output} could not be written: {' '.join(str(error).split())}") from None
        if not stored:
            raise InputError(f"none of the {at_most} candidates could be read")
        for path in built.iterdir():
            path.rename(unfinished / path.name)
        shutil.rmtree(scratch)
        write_json(unfinished / _DESCRIPTION, {"format_version": FORMAT_VERSION, "recipe": recipe})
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
            features = {
                "name": tfds.features.Text(),
                "index": np.int64,
                "label": np.int64,
                "pulsar": tfds.features.Text(),
                "facts": tfds.features.Tensor(shape=(len(FACTS),), dtype=np.float64, encoding="bytes"),
                **views,
            }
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


class Dataset:
    """An extracted dataset, read where it lies."""

    def __init__(self, path: str, recipe: str) -> None:
        import tensorflow_datasets as tfds

        self._path = path
        self._shapes = view_shapes(recipe)
        with self._reporting_damage():
            description = json.loads(Path(path, _DESCRIPTION).read_text())
            check_format_version(path, "dataset", description["format_version"], FORMAT_VERSION)
            if description["recipe"] != recipe:
                raise InputError(
                    f"{path} holds the {description['recipe']} recipe, and the model needs {recipe}"
                )
            builder = tfds.builder_from_directory(os.path.abspath(path))
            self._serialised = builder.as_data_source(split=_SPLIT).data_source

    def blocks(self) -> Iterator[Records]:
        """In the order of extraction."""
        count = len(self._serialised)
        with progress("reading", count) as bar:
            for start in range(0, count, BLOCK_SIZE):
                records = self._read(range(start, min(start + BLOCK_SIZE, count)))
                yield records
                bar.update(len(records.names))

    def views(self, rows: np.ndarray) -> Batch:
        return self._read(rows.tolist()).views

    def _read(self, rows: Sequence[int]) -> Records:
        """TFDS's own decoding would take longer than a training step."""
        from tensorflow_datasets.proto import tf_example_pb2

        views = {name: np.empty((len(rows), *shape), np.float32) for name, shape in self._shapes.items()}
        records = Records.unlabelled([""] * len(rows), views)
        with self._reporting_damage():
            for at, row in enumerate(rows):
                fields = tf_example_pb2.Example.FromString(self._serialised[row]).features.feature
                records.names[at] = os.fsdecode(fields["name"].bytes_list.value[0])
                records.labels[at] = fields["label"].int64_list.value[0]
                for name, shape in self._shapes.items():
                    views[name][at] = np.ndarray(shape, "<f4", fields[name].bytes_list.value[0])
                if "facts" in fields:  # release 0.1.0 stored neither of these
                    records.pulsars[at] = os.fsdecode(fields["pulsar"].bytes_list.value[0])
                    records.facts[at] = np.frombuffer(fields["facts"].bytes_list.value[0], "<f8")
        return records

    @contextlib.contextmanager
    def _reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # array_record and protobuf each have their own kinds
            raise InputError(f"{self._path}: the dataset is damaged: {error}") from None
