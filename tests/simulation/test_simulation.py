"""The simulator against closed forms, and its files against its candidates."""

import dataclasses

import numpy as np
import pytest
from commands import read_rows, run

import pulsar_jax
from pulsar_jax.features.snr import best_boxcar
from pulsar_jax.simulation import interference, is_pulsar, simulate
from pulsar_jax.simulation.dice import Dice
from pulsar_jax.simulation.fold import Fold
from pulsar_jax.simulation.pulsars import scattering_time_s
from pulsar_jax.simulation.receiver import Receiver
from pulsar_jax.simulation.scene import Scene

FOLD = Fold(np.linspace(1200, 1500, 16), subints=32, bins=256, duration_s=600, period_s=0.5, dm=100)
RECEIVER = Receiver(256, np.full(32, 32**-0.5), np.full(16, 0.25), np.ones(129), np.ones(129))


def test_a_candidate_is_a_function_of_seed_and_index():
    first, again, other_index, other_seed = (
        simulate(*key, True).candidate for key in ((1, 5), (1, 5), (1, 6), (2, 5))
    )
    assert first.time_phase.tobytes() == again.time_phase.tobytes()
    assert len({first.period_s, other_index.period_s, other_seed.period_s}) == 3


@pytest.mark.parametrize("fraction", [0.0, 0.01, 0.5, 1.0])
def test_any_run_of_indices_has_the_share_of_pulsars(fraction):
    assert is_pulsar(10**9 + np.arange(1000), fraction).sum() == pytest.approx(1000 * fraction, abs=1)


def test_files_hold_the_same_candidates(survey):
    rows = read_rows(survey / "labels.csv")
    assert len(rows) == 40
    for index, row in enumerate(rows):
        drawn, stored = (
            simulate(3, index, row["label"] == "1").candidate,
            pulsar_jax.read(survey / row["path"]),
        )
        assert (stored.period_s, stored.dm) == (drawn.period_s, drawn.dm)
        np.testing.assert_allclose(stored.freqs_mhz, drawn.freqs_mhz)
        for name in ("time_phase", "freq_phase"):
            panels = [
                getattr(each, name) - getattr(each, name).mean(axis=1, keepdims=True)
                for each in (drawn, stored)
            ]
            assert np.corrcoef([panel.ravel() for panel in panels])[0, 1] > 0.99999


def test_simulate_overwrites_nothing(survey):
    assert "not empty" in run("simulate", f"--output={survey}", "--count=1", status=1).stderr


def test_undispersed_interference_leans_by_the_dispersion_delay():
    fold = dataclasses.replace(FOLD, dm=20)
    first_harmonic = interference.draw_red_noise(fold, Dice(0), tuned=False)[0].freq_phase[:, 1]
    lit = np.flatnonzero(first_harmonic)
    lead_s = np.angle(first_harmonic[lit] / first_harmonic[lit[-1]]) / (2 * np.pi) * fold.period_s
    freqs_mhz = fold.freqs_mhz[lit]
    assert len(lit) > 3
    np.testing.assert_allclose(lead_s, 4.149e3 * 20 * (freqs_mhz**-2 - freqs_mhz[-1] ** -2), atol=1e-5)


def test_scattering_is_an_exponential_tail():
    tail = np.fft.irfft(FOLD.scatter(np.array([0.04]))[0])
    assert tail.sum() == pytest.approx(1, abs=1e-5)
    assert tail @ np.arange(256) / 256 == pytest.approx(0.04, rel=1e-3)
    assert tail[30] / tail[20] == pytest.approx(np.exp(-10 / 256 / 0.04), rel=0.05)
    # Bhat et al. (2004), equation 7, at DM 100 and 1 GHz.
    assert scattering_time_s(100, np.array([1000.0, 500.0])) == pytest.approx(
        1e-3 * 10**-1.872 * np.array([1, 2**3.86])
    )


def test_noise_has_the_radiometer_variance_in_panels_and_cube():
    harmonics = RECEIVER.noise_panels(Dice(0))
    time_phase, freq_phase = (np.fft.irfft(panel) for panel in harmonics)
    cube = np.fft.irfft(RECEIVER.noise_cube(Dice(1), *harmonics))
    assert (32 * time_phase.var(), 16 * freq_phase.var(), 512 * cube.var()) == pytest.approx(
        (1, 1, 1), rel=0.07
    )
    np.testing.assert_allclose(cube.sum(axis=1), time_phase, atol=1e-5)
    np.testing.assert_allclose(cube.sum(axis=0), freq_phase, atol=1e-5)


@pytest.mark.parametrize("width_bins", [1, 8, 40])
def test_a_boxcar_has_the_radiometer_equations_snr(width_bins):
    scene = Scene(FOLD, RECEIVER)
    scene.add([FOLD.steady(np.fft.rfft(np.arange(256) < width_bins))], 50)
    height = np.ptp(np.fft.irfft(scene.signals[0].profile))
    assert height * np.sqrt(width_bins * (1 - width_bins / 256)) == pytest.approx(50, rel=1e-3)
    panel = np.fft.irfft(scene.signals[0].time_phase + RECEIVER.noise_panels(Dice(0))[0])
    snr, width = best_boxcar(pulsar_jax.Candidate(panel, None, None, 0.5, None))
    assert snr == pytest.approx(50, rel=0.12) and width == pytest.approx(width_bins / 256, rel=0.2)
