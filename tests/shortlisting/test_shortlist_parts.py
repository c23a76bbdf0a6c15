"""The shortlist's selection, its spelling of numbers, and `Candidate.plot`."""

import dataclasses

import cubes
import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

import pulsar_jax
from pulsar_jax.shortlisting.numbers import spell_dec, spell_ra, spell_score
from pulsar_jax.shortlisting.selection import account_of, members_of_groups, select
from pulsar_jax.tables.scores import Scores, probability


@pytest.fixture(scope="module")
def model():
    return pulsar_jax.load_model()


@pytest.mark.parametrize("seed", range(10))
def test_the_selection_is_that_of_reading_down_the_list(seed):
    rng, size = np.random.default_rng(seed), 200
    logit = np.where(rng.random(size) < 0.1, np.nan, rng.normal(0, 30, size))  # many scores round to 1
    group = np.where(rng.random(size) < 0.3, np.nan, rng.integers(1, 30, size))
    known = rng.choice(["", "", "J0000+0000"], size)
    scores = Scores.of(
        path=[""] * size, score=probability(logit), logit=logit, group=group, known_pulsar=known
    )

    seen, new = set(), []
    for row in sorted(np.flatnonzero(logit >= 0), key=lambda row: -logit[row]):
        if (np.isnan(group[row]) or group[row] not in seen) and not known[row]:
            new.append(row)
            seen.add(group[row])

    got = select(scores, 0.5, count=20, include_known=False)
    assert got.rows.tolist() == new[:20] and got.over_count == len(new[20:])
    assert len(got.rows) + got.unscored + got.below + got.repeats + got.known + got.over_count == size
    for row, others in zip(got.rows, members_of_groups(scores, got.rows), strict=True):
        assert set(others) == set(np.flatnonzero(group == group[row])) - {row}


def test_what_rests_on_period_and_dm_alone_is_counted_apart():
    scores = Scores.of(
        path=[""] * 6,
        score=[0.9, 0.9, 0.8, 0.8, 0.8, 0.7],
        group=[1, 2, 1, 1, 2, np.nan],
        ra_deg=[10, np.nan, 10, np.nan, 10, 10],
        known_pulsar=["", "J1", "", "", "J1", "J2"],
        known_basis=["", "no position", "", "", "group", "position"],
    )
    repeats, known = account_of(select(scores, 0.5, count=9, include_known=False), 0.5)
    assert repeats == "3 repeating a better candidate, 2 of them in period and DM alone"
    assert known.startswith("2 matching a known pulsar, 1 of them in period and DM alone")


def test_numbers_are_spelled_without_false_carries_or_certainty():
    # The Crab pulsar, and then values on the edge of a carry.
    assert (spell_ra(83.63322), spell_dec(22.01446)) == ("05:34:32.0", "+22:00:52")
    assert (spell_ra(14.99999), spell_ra(359.99999)) == ("01:00:00.0", "00:00:00.0")
    assert (spell_dec(-0.5), spell_dec(9.99999)) == ("\N{MINUS SIGN}00:30:00", "+10:00:00")
    assert [spell_score(each) for each in (1.0, 0.5, 0.0)] == ["> 0.9999", "0.5000", "< 0.0001"]


def words_of(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def test_plot_shows_the_pulse_where_it_shines(model):
    sky = cubes.Observation.drawn(0, band_mhz=(300, 400))
    candidate = sky.add(sky.pulse() * (sky.band > 0.5) * (sky.time < 0.5), 100).candidate()
    with matplotlib.rc_context({"text.usetex": True}):
        figure = candidate.plot(model, title="J0000+00")
    _, dm_curve, by_time, by_band, _ = figure.axes

    for axes, (low, high) in ((by_time, (0, 300)), (by_band, (350, 400))):
        (image,) = axes.images
        pixels = np.asarray(image.get_array())
        heights = np.linspace(*image.get_extent()[2:], len(pixels))
        on_pulse = pixels[:, pixels.shape[1] // 4]
        assert image.origin == "lower"
        assert np.average(heights, weights=on_pulse) == pytest.approx((low + high) / 2, abs=(high - low) / 8)
    dms, curve = dm_curve.lines[0].get_data()
    assert dms[curve.argmax()] == pytest.approx(candidate.dm, abs=np.ptp(dms) / 20)
    assert {"J0000+00", "300\N{EN DASH}400", f"{model.explain(candidate).logit:+.1f}"} <= set(
        words_of(figure)
    )
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_plot_says_what_a_file_lacks(model):
    whole = cubes.Observation.drawn(0).candidate()
    bare = dataclasses.replace(
        whole, time_phase=whole.profile[None], freq_phase=None, freqs_mhz=None, dm=None
    )
    words = words_of(bare.plot(model))
    assert words.count("This file has no subbands.") == 2 and "This file has a single subint." in words


def test_a_panel_that_averages_to_nothing_costs_only_the_plots(model):
    flicker = pulsar_jax.Candidate(np.tile([0.0, 1.0], (4, 128)), None, None, period_s=0.1, dm=50.0)
    assert "100" in words_of(flicker.plot(model))


def test_a_band_with_a_gap_is_labelled_by_its_own_rows(model):
    whole = cubes.Observation.drawn(0).candidate()
    freqs = np.arange(len(whole.freq_phase)) + 400.0
    freqs[len(freqs) // 2 :] += 1000
    by_band = dataclasses.replace(whole, freqs_mhz=freqs).plot(model).axes[3]
    assert {float(label.get_text()) for label in by_band.get_yticklabels()} <= set(freqs)
