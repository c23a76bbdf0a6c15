import dataclasses
import json

import numpy as np
import pytest
from commands import run
from textbook import textbook_pulsar

import pulsar_jax
from pulsar_jax.datasets.simulated import SimulatedSurvey
from pulsar_jax.training.finetune import compare

QUICK = (
    *("--config=finetune", "--init=default", "--config.folds=2", "--config.simulation.labelled=2500"),
    *("--config.epochs=1", "--config.steps_per_epoch=150", "--config.batch_size=32"),
)


def write_survey(directory, labelled_kinds):
    """Sixty candidates of each kind, the first twenty of the chosen kinds labelled."""
    directory.mkdir()
    lines = ["path,label"]
    for number in range(180):
        kind = ("pulsar", "noise", "comb")[number % 3]
        candidate = textbook_pulsar(0 if kind == "noise" else 40, seed=number)
        # Each is a source of its own. The fault has a range of periods, as a site's interference does.
        period_s = (0.7 if kind == "comb" else 0.1) * (1 + 0.002 * number)
        candidate = dataclasses.replace(candidate, period_s=period_s, dm=30.0 + number * 37 % 90)
        if kind == "comb":  # it lights every other pair of subbands, and passes for a scintillating pulsar
            dark = np.arange(32) // 2 % 2 == 0
            candidate.freq_phase[dark] = textbook_pulsar(0, seed=number).freq_phase[dark]
        fields = ("time_phase", "freq_phase", "freqs_mhz", "period_s", "dm")
        np.savez(directory / f"{kind}{number}.npz", **{name: getattr(candidate, name) for name in fields})
        if number < 60 and kind in labelled_kinds:
            lines.append(f"{kind}{number}.npz,{int(kind == 'pulsar')}")
    (directory / "labels.csv").write_text("\n".join(lines))
    return f"--data={directory}", f"--labels={directory}/labels.csv"


def test_learns_new_interference_from_labels_that_hold_no_pulsar(tmp_path):
    survey = write_survey(tmp_path / "survey", {"noise", "comb"})
    report = run("train", *QUICK, *survey, f"--workdir={tmp_path}/run").stdout
    assert "before" in report and "the adapted model is kept" in report
    combs, pulsars = (list(tmp_path.glob(f"survey/{kind}1??.npz")) for kind in ("comb", "pulsar"))
    default, adapted = pulsar_jax.load_model(), pulsar_jax.load_model(tmp_path / "run")
    assert (default.score(combs) > 0.5).mean() > 0.5 and (adapted.score(combs) > 0.5).mean() < 0.1
    assert adapted.score(pulsars).min() > 0.5 > adapted.score(tmp_path.glob("survey/noise*")).max()
    unseen = SimulatedSurvey(5, [600], 1.0, default.recipe).views(np.arange(600))
    before, after = (np.mean(model.predict(unseen) > 0.5) for model in (default, adapted))
    assert after > before - 0.03


def test_keeps_the_starting_model_when_there_is_nothing_to_gain(tmp_path):
    survey = write_survey(tmp_path / "survey", {"noise", "pulsar"})
    assert "the starting model is kept" in run("train", *QUICK, *survey, f"--workdir={tmp_path}/run").stdout
    assert (
        pulsar_jax.load_model(tmp_path / "run").metadata.weights == pulsar_jax.load_model().metadata.weights
    )
    assert json.loads((tmp_path / "run/cross_validation.json").read_text())["before"]["false_positives"] == 0


@pytest.mark.parametrize(
    ("fixed", "newly_missed", "gain"), [(0, 0, False), (1, 0, False), (8, 0, True), (8, 2, False)]
)
def test_a_gain_must_be_more_than_chance_and_not_cost_pulsars(fixed, newly_missed, gain):
    labels = (np.arange(100) < 10).astype(int)
    before, after = 8.0 * (2 * labels - 1), 8.0 * (2 * labels - 1)
    before[10 : 10 + fixed], after[:newly_missed] = 8, -8
    assert compare(labels, before, after)["gain"] is gain


def test_mistakes_are_named(survey, tmp_path):
    for arguments, message in (
        (["--config=finetune", f"--data={survey}"], "give --init=default"),
        (
            ["--config=finetune", "--init=default", f"--data={survey}"],
            "needs 10 labels, and has 0: add --labels",
        ),
        (["--config=smoke", "--init=default"], "other networks or another recipe"),
    ):
        assert message in run("train", *arguments, f"--workdir={tmp_path}", status=1).stderr
