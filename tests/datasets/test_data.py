import shutil

import numpy as np
import pytest
from commands import read_rows, run

import pulsar_jax
from pulsar_jax import InputError
from pulsar_jax.datasets import extracted
from pulsar_jax.datasets.signatures import same_fingerprints
from pulsar_jax.datasets.simulated import SimulatedSurvey
from pulsar_jax.datasets.splits import PARTS, Sources, load_splits
from pulsar_jax.features import VIEWS
from pulsar_jax.training.batches import BatchSampler
from pulsar_jax.training.config_file import load_config


def splits_of(seed=0, **sources):
    sources = Sources(**{name: list(map(str, paths)) for name, paths in sources.items()})
    return load_splits(sources, load_config("smoke", {"seed": str(seed)}).data, VIEWS)


def write_arrays(pfd, stem):
    for view, values in pulsar_jax.extract_features(pulsar_jax.read(pfd), "sgan").items():
        np.save(f"{stem}_{view}.npy", values.ravel().astype(np.float64) * (1 + 1e-6))


@pytest.fixture(scope="module")
def dataset(survey, tmp_path_factory):
    path = tmp_path_factory.mktemp("extracted") / "dataset"
    run("extract", survey, "--recipe=sgan", f"--labels={survey}/labels.csv", f"--output={path}")
    return path


def test_the_dataset_is_real_tfds_with_each_candidates_features(dataset, survey):
    import tensorflow_datasets as tfds

    labels = {str(survey / row["path"]): int(row["label"]) for row in read_rows(survey / "labels.csv")}
    records = list(tfds.builder_from_directory(dataset).as_data_source(split="train"))
    assert list(dataset.glob("*.array_record-*"))
    assert {record["name"].decode(): record["label"] for record in records} == labels
    views = pulsar_jax.extract_features(pulsar_jax.read(records[7]["name"].decode()), "sgan")
    for view in VIEWS:
        np.testing.assert_allclose(records[7][view], views[view], atol=1e-6)


@pytest.mark.parametrize("unread", [0, 1, 9])
def test_a_dataset_is_written_in_shards_whatever_was_left_out(unread, monkeypatch, tmp_path):
    monkeypatch.setattr(extracted, "_SHARD_SIZE", 4)
    # A lower limit stands in for the gigabyte at which TFDS's shuffler would turn to TensorFlow.
    monkeypatch.setattr("tensorflow_datasets.core.shuffle.MAX_MEM_BUFFER_SIZE", 1)
    names, views = list("abcdefghijkl"), SimulatedSurvey(0, [12], 0.5, "sgan").views(np.arange(12))
    assert (
        extracted.write_dataset(
            [extracted.Records.unlabelled(names, views)], 12 + unread, "sgan", tmp_path / "set"
        )
        == 12
    )
    ((read_names, read_views, *_),) = extracted.Dataset(str(tmp_path / "set"), "sgan").blocks()
    assert read_names == names
    np.testing.assert_equal(read_views, views)


def test_a_dataset_and_its_files_are_the_same_training_data(dataset, survey):
    from_files = splits_of(data=[survey], labels=[survey / "labels.csv"])
    assert splits_of(data=[dataset]).describe() == from_files.describe()
    assert from_files.describe()["counts"] == {"labelled": 32, "unlabelled": 0, "validation": 8, "test": 0}


def test_a_dataset_is_read_in_place(dataset, survey, monkeypatch):
    from_files = splits_of(data=[survey], labels=[survey / "labels.csv"]).labelled
    monkeypatch.setattr("tempfile.TemporaryFile", None)
    positions = np.array([5, 0, 31, 5])
    np.testing.assert_equal(splits_of(data=[dataset]).labelled.views(positions), from_files.views(positions))


def test_one_changed_label_changes_the_fingerprint_and_rounding_does_not(survey, tmp_path):
    rows = read_rows(survey / "labels.csv")
    for row in rows:
        write_arrays(survey / row["path"], tmp_path / row["path"].removesuffix(".pfd"))

    def fingerprint(data, flipped):
        lines = [f"{row['path']},{int(row['label']) ^ (row is flipped)}" for row in rows]
        (tmp_path / "labels.csv").write_text("\n".join(lines))
        return splits_of(data=[data], labels=[tmp_path / "labels.csv"]).describe()["fingerprint"]

    assert same_fingerprints(fingerprint(survey, None), fingerprint(tmp_path, None))
    assert not same_fingerprints(fingerprint(tmp_path, None), fingerprint(tmp_path, rows[3]))


def test_extract_reports_bad_files_and_overwrites_nothing(dataset, survey, tmp_path):
    assert "not empty" in run("extract", survey, "--recipe=sgan", f"--output={dataset}", status=1).stderr
    (tmp_path / "empty.pfd").touch()
    good = next(survey.glob("*.pfd"))
    result = run("extract", good, tmp_path, "--recipe=sgan", f"--output={tmp_path}/out", status=3)
    assert "empty.pfd: the file is empty" in result.stderr and "stored 1 " in result.stderr


@pytest.mark.parametrize("seed", range(3))
def test_copies_never_straddle_a_split(seed, survey, tmp_path):
    paths = sorted(survey.glob("*.pfd"))
    for folder in ("copies", "test"):
        (tmp_path / folder).mkdir()
    for number, path in enumerate(paths[:20]):
        shutil.copy(path, tmp_path / f"copies/renamed{number}.pfd")
        write_arrays(path, tmp_path / f"copies/arrays{number}")
    for number, path in enumerate(paths[:6]):
        shutil.copy(path, tmp_path / f"test/held{number}.pfd")
    splits = splits_of(
        seed,
        data=[survey, tmp_path / "copies"],
        test_data=[tmp_path / "test"],
        labels=[survey / "labels.csv"],
    )
    assert (len(splits.test), len(splits.unlabelled)) == (6, 0)
    parts = [getattr(splits, name) for name in PARTS]
    panels = np.concatenate([part.views(np.arange(len(part)))["time_phase"] for part in parts])
    differences = np.abs(panels[:, None] - panels).max(axis=(2, 3))
    assert len(panels) == 40 and (differences + np.eye(40)).min() > 0.1


def test_copies_with_different_labels_are_an_error(survey, tmp_path):
    first = read_rows(survey / "labels.csv")[0]
    shutil.copy(survey / first["path"], tmp_path / "twin.pfd")
    (tmp_path / "labels.csv").write_text(f"path,label\ntwin.pfd,{1 - int(first['label'])}\n")
    with pytest.raises(InputError, match="copies, labelled differently"):
        splits_of(data=[survey, tmp_path], labels=[survey / "labels.csv", tmp_path / "labels.csv"])


def test_training_needs_both_classes(survey):
    with pytest.raises(InputError, match="have 0 and 0: add --labels"):
        splits_of(data=[survey])


def test_batches_are_balanced_and_cover_the_data_before_repeating():
    splits = load_splits(Sources(), load_config("smoke", {"simulation.pulsar_fraction": "0.25"}).data, VIEWS)
    sampler = BatchSampler(splits, seed=0)
    assert [sampler.examples(sampler.labelled(step, 8))["label"].sum() for step in range(5)] == [4] * 5
    profiles = np.concatenate([sampler.examples(sampler.any(step, 8))["pulse_profile"] for step in range(4)])
    assert len(np.unique(profiles, axis=0)) == 32
