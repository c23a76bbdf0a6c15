"""The default model and `snr` on each kind of fold that has hidden a pulsar or flattered noise."""

import dataclasses

import cubes
import numpy as np
import pytest
from commands import read_rows, run

import pulsar_jax
from pulsar_jax.features.snr import best_boxcar
from pulsar_jax.formats.pfd_writer import pfd_bytes


@pytest.fixture(scope="module")
def model():
    return pulsar_jax.load_model("default")


def candidates(kind, count, snr_range):
    return [sky.candidate() for sky in cubes.observations(kind, count, snr_range)]


def logits(model, folds):
    views = [pulsar_jax.extract_features(fold, model.recipe) for fold in folds]
    return model.logits(pulsar_jax.stack_views(views, model.recipe))


def through_a_file(sky, path):
    path.write_bytes(pfd_bytes(sky.candidate(), sky.cube, "Test"))
    return pulsar_jax.read(path)


@pytest.mark.parametrize("kind", cubes.PART_BAND_PULSARS + cubes.HIDDEN_PULSARS)
def test_obvious_pulsars_pass(kind, model):
    scores = model.score(candidates(kind, 50, (40, 600)))
    assert (scores < 0.5).sum() <= 1 and scores.min() > 0.1


@pytest.mark.parametrize("kind", cubes.HIDDEN_PULSARS + cubes.UNUSUAL_PULSARS)
def test_clear_pulsars_pass(kind, model):
    assert (model.score(candidates(kind, 50, (20, 30))) < 0.5).sum() <= 3


@pytest.mark.parametrize("kind", cubes.INTERFERENCE)
def test_interference_in_part_of_the_band_does_not(kind, model):
    assert model.score(candidates(kind, 50, (15, 600))).max() < 0.5


def test_a_loud_subband_and_a_loud_subint_together_are_turned_down_in_the_cube(model, tmp_path):
    def both(sky, snr):
        sky.cube[:, sky.any_subband()] *= 300
        sky.cube[sky.any_subint()] *= 300
        return sky.add(sky.pulse(), snr)

    skies = list(cubes.observations(both, 8, (25, 25)))
    folds = [through_a_file(sky, tmp_path / "fold.pfd") for sky in skies]
    assert model.score(folds).min() > 0.9
    assert [best_boxcar(fold).snr for fold in folds] == pytest.approx([22] * 8, rel=0.25)
    assert model.score(sky.candidate() for sky in skies).max() < 0.5  # the panels alone cannot show it
    assert dataclasses.replace(folds[0], dm=1.0).clipped is None


@pytest.mark.parametrize("kind", [cubes.two_scintles, cubes.few_subints])
def test_clipping_the_cube_keeps_a_very_bright_pulsar_and_its_snr(kind, model, tmp_path):
    folds = [through_a_file(sky, tmp_path / "fold.pfd") for sky in cubes.observations(kind, 6, (3e3, 3e3))]
    assert all(fold.clipped for fold in folds) and model.score(folds).min() > 0.9
    snrs = [best_boxcar(fold).snr for fold in folds]
    # The wings of so bright a pulse can pass for noise, so some read low.
    assert np.median(snrs) == pytest.approx(2800, rel=0.1) and min(snrs) > 500


@pytest.mark.parametrize(("samples_per_turn", "bins"), [(3.3, 32), (7.7, 64), (15.4, 128), (200.3, 64)])
def test_snr_is_right_however_few_samples_a_turn_has(samples_per_turn, bins, model):
    def folds(snr):
        return [cubes.folded_samples(seed, samples_per_turn, bins, snr) for seed in range(12)]

    assert max(best_boxcar(fold).snr for fold in folds(0)) < 5
    assert model.score(folds(0)).max() < 0.1
    for snr in (15, 200):
        # A boxcar takes 94% of a Gaussian pulse's S/N.
        assert np.mean([best_boxcar(fold).snr for fold in folds(snr)]) == pytest.approx(0.94 * snr, rel=0.12)
    assert np.median(model.score(folds(15))) > 0.5


@pytest.mark.parametrize("kind", [cubes.noisy_subband, cubes.tone_in_a_subband, cubes.noisy_subint])
def test_snr_looks_past_a_loud_row(kind):
    assert [best_boxcar(fold).snr for fold in candidates(kind, 10, (30, 30))] == pytest.approx(
        [28] * 10, rel=0.15
    )


def test_a_dm_counts_only_as_far_as_the_band_can_tell(model):
    def folded_at(dm, period_s, seed):
        sky = cubes.Observation.drawn(seed, band_mhz=(1300, 1500))
        sky.period_s, sky.dm = period_s, 67.0 * (period_s > 1) - dm  # what dedispersion leaves
        sky.add(sky.pulse(0.3 + sky.advance, width=0.03), 30)
        return dataclasses.replace(sky.candidate(), dm=dm)

    at_zero, at_truth = (
        logits(model, [folded_at(dm, 4.0, seed) for seed in range(10)]) for dm in (0.0, 67.0)
    )
    assert np.abs(at_zero - at_truth).max() < 3 and at_zero.min() > -2
    assert logits(model, [folded_at(0.0, 0.02, seed) for seed in range(10)]).max() < -3


def test_splitting_subints_changes_nothing(model):
    rng = np.random.default_rng(0)

    def split(fold):
        parts = 1024 // len(fold.time_phase)
        noise = rng.normal(size=(len(fold.time_phase), parts, fold.bins)) * np.sqrt(
            len(fold.freqs_mhz) / parts
        )
        finer = fold.time_phase[:, None] / parts + noise - noise.mean(axis=1, keepdims=True)
        return dataclasses.replace(fold, time_phase=finer.reshape(-1, fold.bins))

    folds = candidates(cubes.few_subints, 20, (3, 20)) + candidates(cubes.in_one_subband, 20, (5, 50))
    change = np.abs(logits(model, map(split, folds)) - logits(model, folds))
    assert np.median(change) < 0.3 and change.max() < 3


def test_less_evidence_gives_less_confidence(model):
    whole = candidates(lambda sky, snr: sky.add(sky.pulse(), snr), 20, (20, 100))
    series = [dataclasses.replace(fold, freq_phase=None) for fold in whole]
    profiles = [dataclasses.replace(fold, time_phase=fold.profile[None]) for fold in series]
    medians = [np.median(logits(model, folds)) for folds in (whole, series, profiles)]
    assert medians[0] > medians[1] + 2 and medians[1] > medians[2] + 1


def test_scores_name_the_views_that_they_lacked(tmp_path):
    fold = candidates(cubes.few_subints, 1, (20, 20))[0]
    band = {"freq_phase": fold.freq_phase, "freqs_mhz": fold.freqs_mhz, "dm": fold.dm}
    for name, time_phase, more in (
        ("a", fold.time_phase, band),
        ("b", fold.time_phase, {}),
        ("c", fold.profile[None], band),
        ("d", fold.profile[None], {}),
    ):
        np.savez(tmp_path / name, time_phase=time_phase, period_s=fold.period_s, **more)
    run("score", ".", cwd=tmp_path)
    assert [row["missing_views"] for row in read_rows(tmp_path / "scores.csv")] == [
        "",
        "freq_phase dm_curve",
        "time_phase",
        "time_phase freq_phase dm_curve",
    ]


def test_real_folds_that_release_0_1_0_got_wrong(model, data):
    folds = {path.stem: pulsar_jax.read(path) for path in (data / "hard").iterdir()}
    scores = dict(zip(folds, model.score(folds.values()), strict=True))
    assert min(scores[name] for name in ("quarter_band", "two_scintles", "one_burst_B1933+16")) > 0.5
    assert scores["four_subints_B2020+28"] > 0.1 and best_boxcar(folds["oversampled_noise"]).snr < 5
    slow = folds["slow_pulsar_at_dm_0"]
    assert np.ptp(logits(model, [slow, dataclasses.replace(slow, dm=67.0)])) < 3
    assert model.score(data / "discoveries/meerkat/J2333-5526.npz") > 0.9
