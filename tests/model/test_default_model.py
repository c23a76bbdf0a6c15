"""The shipped weights: what they must find, and what must not move a score."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from commands import read_rows
from sklearn.metrics import average_precision_score
from textbook import textbook_pulsar

import pulsar_jax
from pulsar_jax.features import VIEWS, extract_many
from pulsar_jax.simulation import simulate
from pulsar_jax.training.config_file import from_stored, load_config


@pytest.fixture(scope="module")
def model():
    return pulsar_jax.load_model("default")


@pytest.fixture(scope="module")
def candidates():
    return [simulate(77, index, index % 2 == 1).candidate for index in range(300)]


def with_panels(candidate, change, **fields):
    panels = {name: change(getattr(candidate, name)) for name in ("time_phase", "freq_phase")}
    return dataclasses.replace(candidate, **panels | fields)


def test_the_weights_are_small_and_come_from_the_shipped_config(model):
    files = Path(pulsar_jax.__file__).with_name("weights").rglob("*")
    assert sum(path.stat().st_size for path in files if path.is_file()) < 3e6
    assert model.metadata.provenance["data"]["simulated"]
    stored = from_stored(model.metadata.provenance["config"])
    # The simulated survey comes already divided.
    assert dataclasses.replace(stored, split="by_source") == load_config("default", {})


@pytest.mark.parametrize(
    "change",
    [
        lambda c: with_panels(c, lambda panel: np.roll(panel, c.bins // 3, axis=1)),
        lambda c: with_panels(c, lambda panel: panel * 1e-20),
        lambda c: with_panels(c, lambda panel: panel * 1e20),
        lambda c: with_panels(c, lambda panel: panel - 1e6 * np.arange(len(panel))[:, None]),
        lambda c: dataclasses.replace(c, freq_phase=c.freq_phase[::-1], freqs_mhz=c.freqs_mhz[::-1]),
    ],
    ids=["rotation", "small gain", "large gain", "offset", "band direction"],
)
def test_scores_do_not_depend_on(change, model, candidates):
    np.testing.assert_allclose(model.score(map(change, candidates)), model.score(candidates), atol=1e-3)


def test_scores_hardly_depend_on_the_bin_count(model, candidates):
    fine = [candidate for candidate in candidates if candidate.bins >= 128]
    halved = [with_panels(candidate, lambda panel: panel[:, ::2] + panel[:, 1::2]) for candidate in fine]
    change = np.abs(model.score(halved) - model.score(fine))
    assert len(fine) > 50 and change.mean() < 0.02 and (change > 0.2).mean() < 0.04


@pytest.mark.parametrize("recipe", ["weighted", "matched"])
def test_features_do_not_depend_on_the_candidates_extracted_with_them(recipe):
    group = [textbook_pulsar(snr, seed=snr) for snr in (0, 10, 1000)]
    for candidate, together in zip(group, extract_many(group, recipe), strict=True):
        alone = pulsar_jax.extract_features(candidate, recipe)
        for view in VIEWS:
            np.testing.assert_allclose(together[view], alone[view], atol=1e-4)


@pytest.mark.parametrize(("bins", "rows"), [(16, 8), (50, 40), (128, 16), (1024, 32)])
def test_textbook_cases(bins, rows, model):
    def score(snr, **options):
        return model.score(textbook_pulsar(snr, bins=bins, rows=rows, **options))[0]

    assert min(score(snr) for snr in (15, 100, 1e4, 1e7)) > 0.9
    assert max(score(0), score(4), score(50, dm=0.0)) < 0.5


def test_scores_time_series_and_single_subints(model):
    for snr, is_pulsar in ((30, True), (0, False)):
        whole = textbook_pulsar(snr)
        parts = (
            dataclasses.replace(whole, freq_phase=None),
            dataclasses.replace(whole, time_phase=whole.profile[None]),
        )
        assert (model.score(parts) > 0.5).tolist() == [is_pulsar] * 2
    views = pulsar_jax.stack_views([pulsar_jax.extract_features(parts[0], model.recipe)], model.recipe)
    assert model.predict({name: views[name] for name in ("pulse_profile", "time_phase")}) == model.predict(
        views
    )


def test_separates_the_simulated_survey(model, candidates):
    assert average_precision_score(np.arange(len(candidates)) % 2, model.score(candidates)) > 0.99


def test_keeps_its_accuracy_on_the_development_set(model, data):
    rows = read_rows(data / "real/labels.csv")
    labels = np.array([int(row["label"]) for row in rows])
    scores = model.score(data / "real" / row["path"] for row in rows)
    wrong = (scores >= 0.5) != labels
    assert average_precision_score(labels, scores) >= 0.98
    assert wrong.sum() <= 6 and wrong @ labels <= 1


def test_finds_known_pulsars_in_every_kind_of_fold(model, data):
    paths = [
        *data.glob("formats/pfd/M5*.pfd"),
        *data.glob("formats/pfd/Ter5*.pfd"),
        *data.glob("formats/*/J1827*"),
    ]
    assert len(paths) == 5 and model.score(paths).min() > 0.5


def test_finds_the_discoveries(model, data):
    scores = model.score(
        data / "discoveries" / row["path"] for row in read_rows(data / "discoveries/labels.csv")
    )
    assert (scores < 0.5).sum() <= 6 and scores.min() > 0.1
