"""What release 0.1.0 wrote must open, score and resume as it did then."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import read_rows, run
from fixtures.release_0_1_0.write import TRAINING

import pulsar_jax
from pulsar_jax.datasets.extracted import Dataset
from pulsar_jax.features import VIEWS

RELEASE = Path(__file__).parent / "fixtures/release_0_1_0"
PATHS = sorted(RELEASE.glob("candidates/*.npz"))
EXPECTED = np.load(RELEASE / "expected.npz")
LOGITS = [float(row["logit"]) for row in read_rows(RELEASE / "scores.csv")]


def views_of(paths, recipe):
    views = [pulsar_jax.extract_features(pulsar_jax.read(path), recipe) for path in paths]
    return pulsar_jax.stack_views(views, recipe)


@pytest.fixture(scope="module")
def stored_views():
    ((names, views, labels, *_),) = Dataset(str(RELEASE / "dataset"), "matched").blocks()
    assert names == [f"candidates/{path.name}" for path in PATHS]
    assert labels == [0, 1] * 8
    return views


def test_the_matched_recipe_gives_the_values_that_were_stored(stored_views):
    views = views_of(PATHS, "matched")
    for name in VIEWS:
        np.testing.assert_allclose(views[name], stored_views[name], atol=1e-4)


def test_the_ccnn_recipe_gives_the_values_that_were_stored():
    views = views_of(PATHS[:8:2], "ccnn")
    for name in VIEWS:
        np.testing.assert_allclose(views[name], EXPECTED[f"ccnn_{name}"], atol=1e-5)


def test_its_default_model_scores_files_and_its_dataset_as_it_did(stored_views):
    model = pulsar_jax.load_model(RELEASE / "default_model")
    np.testing.assert_allclose(model.logits(stored_views), LOGITS, atol=1e-4)
    np.testing.assert_allclose(model.logits(views_of(PATHS, "matched")), LOGITS, atol=1e-3)


def test_its_scores_are_evaluated_and_reviewed(tmp_path):
    report = run("evaluate", "--scores=scores.csv", "--labels=labels.csv", cwd=RELEASE).stdout
    assert "16 candidates, 8 of them pulsars" in report
    run("review", "scores.csv", f"--output={tmp_path}/page.html", cwd=RELEASE)
    page = (tmp_path / "page.html").read_text()
    assert all(path.name in page for path in PATHS)
    # A browser holds that release's labels under these keys.
    assert '"survey":"61bb14f81a3356c8cef0"' in page
    for key in ("8ac715ea0632d59690f8", "8311d595adfa415c75ad", "02e484a773ba6cd636fb"):
        assert f'"key":"{key}"' in page


def test_its_interrupted_workdir_scores_and_then_ends_as_it_would_have(tmp_path):
    workdir = shutil.copytree(RELEASE / "workdir_on_files", tmp_path / "run")
    scores = pulsar_jax.load_model(workdir).score(PATHS)
    np.testing.assert_allclose(scores, EXPECTED["interrupted_scores"], atol=1e-5)
    data = ("--data=candidates", "--labels=labels.csv")
    assert "resuming" in run("train", *TRAINING, *data, f"--workdir={workdir}", cwd=RELEASE).stderr
    scores = pulsar_jax.load_model(workdir).score(PATHS)
    np.testing.assert_allclose(scores, EXPECTED["finished_scores"], atol=1e-4)


def test_its_workdir_on_the_simulated_survey_resumes(tmp_path):
    workdir = shutil.copytree(RELEASE / "workdir_on_simulation", tmp_path / "run")
    assert "resuming" in run("train", *TRAINING, f"--workdir={workdir}").stderr
    assert [path.name for path in workdir.glob("checkpoints/*")] == ["32"]
