"""Repeat detections stay on one side of a split, and rounding moves nothing."""

import numpy as np
import pytest
from commands import run
from textbook import textbook_pulsar

from pulsar_jax.datasets import pool
from pulsar_jax.datasets.splits import Sources, load_splits
from pulsar_jax.training.config_file import load_config

SOURCES, DETECTIONS = 20, 4


@pytest.fixture(scope="module")
def repeats(tmp_path_factory):
    """Row 4 s + d is detection d of source s. The first six sources are linked by name alone."""
    directory = tmp_path_factory.mktemp("repeats")
    rng, lines = np.random.default_rng(0), ["path,label,pulsar"]
    for source in range(SOURCES):
        period_s, dm = rng.uniform(0.05, 1), 20.0 + 30 * source
        for detection in range(DETECTIONS):
            number, by_name = source * DETECTIONS + detection, source < 6
            fold = textbook_pulsar(20 * (source % 2), rows=8, seed=number)
            seen_s = rng.uniform(0.05, 1) if by_name else period_s / (1 + detection % 2)
            panels = {name: getattr(fold, name) for name in ("time_phase", "freq_phase", "freqs_mhz")}
            np.savez(directory / f"{number:02d}.npz", **panels, period_s=seen_s, dm=dm)
            lines.append(f"{number:02d}.npz,{source % 2},{f'J{source}' * by_name}")
    (directory / "labels.csv").write_text("\n".join(lines))
    return directory


def splits_of(repeats, seed=0, split="by_source", rehearse=False, **paths):
    overrides = {"seed": str(seed), "split": split, "simulation.labelled": "40"}
    overrides |= {"simulation.validation": "0", "simulation.test": "0"}
    given = {"data": [repeats], "labels": [repeats / "labels.csv"]} | paths
    sources = Sources(**{name: list(map(str, each)) for name, each in given.items()})
    return load_splits(sources, load_config("default", overrides).data, (), rehearse)


def sources_in(part):
    return set(part.rows // DETECTIONS)


@pytest.mark.parametrize("seed", range(3))
def test_no_source_straddles_the_validation_split_or_a_round(seed, repeats):
    splits = splits_of(repeats, seed)
    assert list(map(len, splits.validation.classes)) == [8, 8]
    assert not sources_in(splits.labelled) & sources_in(splits.validation)
    rounds = splits.labelled.cross_validation_rounds(4, seed)
    assert (np.sum(rounds, axis=0) == 1).all()
    for held in rounds:
        assert not sources_in(splits.labelled.subset(held)) & sources_in(splits.labelled.subset(~held))
    singly = splits_of(repeats, seed, "by_name")
    assert sources_in(singly.labelled) & sources_in(singly.validation)


def test_an_extracted_dataset_remembers_its_sources(repeats, tmp_path):
    run("extract", repeats, "--recipe=weighted", f"--labels={repeats}/labels.csv", "-o", tmp_path)
    assert splits_of(repeats, data=[tmp_path], labels=[]).describe() == splits_of(repeats).describe()


def test_a_pulsar_in_the_test_data_is_not_trained_on(repeats):
    splits = splits_of(repeats, test_data=[repeats / name for name in ("04.npz", "28.npz", "32.npz")])
    trained_on = sources_in(splits.labelled) | sources_in(splits.validation)
    assert set(range(SOURCES)) - trained_on == {1, 7}


def test_the_split_does_not_follow_the_features_rounding(repeats, monkeypatch):
    before, signatures_of = splits_of(repeats), pool.signatures_of
    monkeypatch.setattr(pool, "signatures_of", lambda flat: -signatures_of(flat))  # every rank changes
    assert splits_of(repeats).validation.rows.tolist() == before.validation.rows.tolist()


def test_recall_is_kept_on_pulsars_that_fine_tuning_never_rehearses(repeats):
    splits = splits_of(repeats, rehearse=True)
    rehearsed, unseen = (
        part.map(lambda views: views["pulse_profile"]) for part in (splits.rehearsal, splits.unseen_pulsars)
    )
    assert len(unseen) == 16 and splits.unseen_pulsars.labels.all()
    assert np.abs(unseen[:, None] - rehearsed).max(axis=2).min() > 0.01
