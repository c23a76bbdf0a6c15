"""A host loses its own signal, keeps its noise, and gets a pulsar of the S/N that was asked for."""

import dataclasses

import numpy as np
import pytest

from pulsar_jax.candidate import Candidate, PrepfoldSearch
from pulsar_jax.errors import CandidateError
from pulsar_jax.formats.cube import reduce_cube
from pulsar_jax.recovery.hosts import Host
from pulsar_jax.simulation.dice import Dice

SUBINTS, SUBBANDS, BINS = 32, 16, 64
FREQS_MHZ = np.linspace(1200, 1500, SUBBANDS)
PULSE = np.exp(-0.5 * ((np.arange(BINS) - 20) / 1.5) ** 2)
NOTHING = 1e-6  # S/N


def noise_cube(seed=0):
    return np.random.default_rng(seed).standard_normal((SUBINTS, SUBBANDS, BINS))


def folded(cube):
    return Candidate(cube.sum(axis=1), cube.sum(axis=0), FREQS_MHZ, 0.2, 60.0, 600.0)


def injected(host, snr, count=1):
    made = Host(host, Dice(0))
    return [made.inject(snr, Dice(number)).candidate for number in range(count)]


def profile_variance(candidates):
    """In units of that of a cube of unit noise."""
    return np.mean([each.profile.var(ddof=1) for each in candidates]) / (SUBINTS * SUBBANDS)


SIGNALS = {
    "none": 0,
    "tuned noise": 0.15 * PULSE,
    "a flickering pulsar": 3 * PULSE * np.random.default_rng(1).exponential(size=(SUBINTS, 1, 1)),
    "a tone": 0.2 * np.sin(2 * np.pi * np.arange(BINS) / BINS),
    "a transmitter": 8 * PULSE * (np.arange(SUBBANDS) == 5)[:, None],
}


@pytest.mark.parametrize("name", SIGNALS)
def test_the_hosts_own_signal_goes_and_its_noise_level_stays(name):
    drawn = [injected(folded(noise_cube(seed) + SIGNALS[name]), NOTHING, 20) for seed in range(4)]
    emptied = [candidate for each in drawn for candidate in each]
    assert profile_variance(emptied) == pytest.approx(1, abs=0.15)
    assert np.mean([each.freq_phase.var(axis=1) for each in emptied]) / SUBINTS == pytest.approx(1, abs=0.15)
    # The noise is fresh each time, so nothing stands in the mean profile.
    assert np.mean([each.profile for each in drawn[0]], axis=0).var() / (SUBINTS * SUBBANDS) < 0.12
    # Nor is a hole left where a tone was.
    first_harmonic = np.mean([abs(np.fft.rfft(each.time_phase)[:, 1]) ** 2 for each in emptied])
    noise_alone = np.mean([abs(np.fft.rfft(noise_cube(seed).sum(axis=1))[:, 1]) ** 2 for seed in range(4)])
    assert 0.8 < first_harmonic / noise_alone < 1.5


def test_both_panels_hold_one_profile_whatever_their_scales():
    host = folded(noise_cube() + PULSE)
    host = dataclasses.replace(host, freq_phase=1e-3 * host.freq_phase + 7)
    for candidate in injected(host, 12, 5):
        np.testing.assert_allclose(1e3 * candidate.freq_phase.sum(axis=0), candidate.profile, atol=0.01)


def test_bursts_bad_channels_and_dead_rows_stay():
    cube = noise_cube() + 0.15 * PULSE
    cube[7, :, 45] += 10
    cube[:, 3] *= 4
    cube[20] = cube[:, 9] = 0
    (candidate,) = injected(folded(cube), 8)
    subints, subbands = candidate.time_phase.var(axis=1), candidate.freq_phase.var(axis=1)
    assert candidate.time_phase[7].max() == pytest.approx(150, rel=0.2)
    assert subbands.argmax() == 3 and subbands[3] > 4 * np.median(subbands)
    assert subints[20] == subbands[9] == 0


@pytest.mark.parametrize("layout", ["both panels", "time series", "one subint"])
def test_the_snr_is_that_of_a_matched_filter_on_the_known_noise(layout):
    host = folded(noise_cube() + 0.15 * PULSE)
    if layout == "time series":
        host = Candidate(host.time_phase, None, None, host.period_s, None)
    if layout == "one subint":
        host = dataclasses.replace(host, time_phase=host.profile[None])
    snrs = [np.sqrt(BINS * profile_variance([each])) for each in injected(host, 2000, 30)]
    assert np.median(snrs) == pytest.approx(2000, rel=0.1)
    assert np.ptp(snrs) < 700


def test_the_duty_cycle_is_the_width_of_the_pulse():
    host = Host(folded(noise_cube()), Dice(0))
    pulsars = [host.inject(1e4, Dice(number)) for number in range(60)]
    profiles = [each.candidate.profile - each.candidate.profile.min() for each in pulsars]
    half_maximum_widths = [np.mean(profile > profile.max() / 2) for profile in profiles]
    ratios = np.array([each.duty_cycle for each in pulsars]) / half_maximum_widths
    assert np.median(ratios) == pytest.approx(1.1, abs=0.2)


def test_an_oversampled_fold_gets_no_detail_that_its_samples_cannot_hold():
    cube = np.fft.irfft(np.fft.rfft(noise_cube()) * np.where(np.arange(33) <= 8, 1, 0.01))
    for candidate in injected(folded(cube), 100, 10):
        powers = abs(np.fft.rfft(candidate.profile)) ** 2
        assert powers[9:].sum() < 1e-4 * powers[1:9].sum()


def test_red_noise_stays_and_does_not_blur_the_pulsar():
    red = 1 + 8 / np.maximum(np.arange(33), 1)
    hosts = {"white": folded(noise_cube()), "red": folded(np.fft.irfft(np.fft.rfft(noise_cube()) * red))}
    widths = {
        name: [Host(host, Dice(0)).inject(10, Dice(number)).duty_cycle for number in range(15)]
        for name, host in hosts.items()
    }
    assert np.median(np.divide(widths["red"], widths["white"])) == pytest.approx(1, abs=0.05)
    noise = np.mean([abs(np.fft.rfft(each.profile)) ** 2 for each in injected(hosts["red"], NOTHING, 50)], 0)
    assert noise[1] > 20 * noise[20:].mean()


def test_the_clipped_twin_gets_the_pulsar_and_stays_the_cleaner():
    cube = noise_cube()
    cube[np.arange(SUBINTS), np.arange(SUBINTS) % SUBBANDS] *= 30
    reduced = reduce_cube(cube.__getitem__, np.zeros((SUBINTS, SUBBANDS), int), BINS)
    host = reduced.attach_to(folded(cube), FREQS_MHZ)
    (faint,), (bright,) = injected(host, NOTHING), injected(host, 1e4)
    assert faint.time_phase.var() > 10 * faint.clipped.time_phase.var()
    assert np.corrcoef(bright.profile, bright.clipped.profile)[0, 1] > 0.999
    assert np.sqrt(BINS * profile_variance([bright.clipped])) == pytest.approx(1e4, rel=0.25)


def test_prepfolds_shifts_follow_the_dm_that_the_search_would_find():
    host = dataclasses.replace(
        folded(noise_cube()), search=PrepfoldSearch(0.2, np.zeros(SUBBANDS, int), None)
    )
    candidates = injected(host, 6, 20)
    assert len({each.dm for each in candidates}) > 10
    for each in candidates:
        sweep_bins = each.dm / 2.41e-4 * (1200.0**-2 - 1500.0**-2) / 0.2 * BINS
        assert abs(each.search.subband_shift_bins[0] - sweep_bins) <= 0.5


def test_a_lone_profile_is_refused():
    with pytest.raises(CandidateError, match="single profile"):
        Host(Candidate(noise_cube()[0, :1], None, None, 0.2, 60.0), Dice(0))


@pytest.mark.filterwarnings("error")
def test_any_shape_and_scale_takes_a_pulsar():
    for seed in range(150):
        dice = Dice(seed)
        subints, subbands = dice.pick((1, 2, 3, 9)), dice.pick((2, 3, 8))
        cube = dice.normals(subints, subbands, dice.pick((4, 5, 7, 50, 1030))).astype(float)
        cube[2:] *= dice.normals(subints, 1, 1)[2:] > 0
        cube *= dice.log_uniform(1e-30, 1e30)
        freqs_mhz = dice.log_uniform(30, 5000) * np.linspace(1, dice.log_uniform(1.001, 3), subbands)
        period_s, dm = dice.log_uniform(1e-3, 1e4), dice.log_uniform(2.3, 1e4)
        host = Candidate(cube.sum(axis=1), cube.sum(axis=0), freqs_mhz, period_s, dm)
        pulsar = Host(host, dice).inject(10, dice)
        assert pulsar.candidate.freq_phase.shape == host.freq_phase.shape
        assert np.count_nonzero(pulsar.candidate.time_phase) == np.count_nonzero(host.time_phase)
        assert 0 < pulsar.duty_cycle <= 0.5
