import dataclasses

import numpy as np
import pytest
from scipy import ndimage

import pulsar_jax
from pulsar_jax.features import VIEWS
from pulsar_jax.features.resampling import cubic_spline_matrix
from pulsar_jax.simulation import simulate


def test_matches_the_original_extractor(data):
    expected = dict(np.load(data / "expected/sgan_features.npz"))
    assert len(expected["path"]) == 70
    for row, path in enumerate(expected["path"]):
        views = pulsar_jax.extract_features(pulsar_jax.read(data / "real" / path), "sgan")
        for view in VIEWS:
            np.testing.assert_allclose(views[view], expected[view][row], rtol=0, atol=1e-5, err_msg=path)


def test_matches_the_authors_files(data):
    (path,) = data.glob("lowlat/*/*.pfd")
    for view, values in pulsar_jax.extract_features(pulsar_jax.read(path), "sgan").items():
        np.testing.assert_allclose(
            values.ravel(), np.load(f"{path.with_suffix('')}_{view}.npy"), rtol=0, atol=1e-5
        )


@pytest.mark.parametrize("size", [2, 3, 8, 50, 300])
def test_spline_matrix_is_scipys_spline(size):
    rng = np.random.default_rng(size)
    values, positions = rng.normal(size=size), np.append(rng.uniform(0, size - 1, 20), [0, size - 1])
    expected = ndimage.map_coordinates(values, [positions], mode="mirror")
    np.testing.assert_allclose(cubic_spline_matrix(positions, size) @ values, expected, atol=1e-12)


@pytest.mark.parametrize("index", range(10))
def test_gain_offset_rotation_and_band_direction_change_nothing(index):
    candidate = simulate(0, index, index % 2 == 0).candidate
    changed = dataclasses.replace(
        candidate,
        time_phase=np.roll(candidate.time_phase, 3, axis=1) * 1e-6 - 1,
        freq_phase=np.roll(candidate.freq_phase, 3, axis=1)[::-1] * 1e-6 - 1,
        freqs_mhz=candidate.freqs_mhz[::-1],
    )
    before, after = (pulsar_jax.extract_features(each, "sgan") for each in (candidate, changed))
    for view in VIEWS:
        np.testing.assert_allclose(after[view], before[view], atol=2e-3)


def test_a_view_that_cannot_be_supplied_is_missing():
    candidate = simulate(0, 0, True).candidate
    time_series = dataclasses.replace(candidate, freq_phase=None, freqs_mhz=None)
    one_subint = dataclasses.replace(candidate, time_phase=candidate.profile[None])
    for source, missing in ((time_series, {"freq_phase", "dm_curve"}), (one_subint, {"time_phase"})):
        views = pulsar_jax.extract_features(source, "sgan")
        assert {view for view in VIEWS if views[view] is None} == missing
