"""Grouping of repeats and harmonics."""

from fractions import Fraction

import numpy as np
import pytest

from pulsar_jax.matching import Signals, group_repeats, groups

NAN = np.nan


def grouped(*rows, rank=None):
    rank = -np.arange(len(rows)) if rank is None else rank
    return group_repeats(Signals(*np.reshape(rows, (-1, 4)).T), rank).tolist()


def unrelated(count, rng):
    return np.array(
        [10 ** rng.uniform(-3, 1, count), 10 ** rng.uniform(0.5, 3, count), *np.full((2, count), 30)]
    )


@pytest.mark.parametrize(
    ("other", "joins"),
    [
        ((0.3, 50, 100, 20), True),
        ((0.3 * (1 + 2e-4), 52, 101, 21), True),
        ((0.1, 50, 100.2, 20), True),
        ((0.45, 50, 100, 20), True),
        ((0.3 * 3 / 7, 51, 100, 20), True),
        ((0.3 * 3 / 7, 56, 100, 20), False),
        ((0.3, 50, NAN, NAN), True),
        ((0.3, 50, 0, 0), True),
        ((0.3 * (1 + 1e-3), 50, 100, 20), False),
        ((0.3, 70, 100, 20), False),
        ((0.3, NAN, 100, 20), False),
        ((0.3, 50, 100, 23), False),
        ((NAN, 50, 100, 20), False),
    ],
)
def test_what_counts_as_the_same_signal(other, joins):
    for rank in ([1, 0], [0, 1]):
        assert grouped((0.3, 50, 100, 20), other, rank=rank) == [joins, joins]


def test_groups_are_numbered_by_their_best_member():
    first, second, alone = (0.3, 50, 100, 20), (0.0071, 300, 10, -5), (1.234, 9, 50, 50)
    assert grouped(first, second, alone, first, second, rank=[1, NAN, 9, 2, 3]) == [2, 1, 0, 2, 1]
    assert grouped() == [] and grouped(first) == [0] and grouped(*[(NAN,) * 4] * 2) == [0, 0]


def test_a_chain_of_neighbours_does_not_become_one_group():
    chain = [(0.01 * (1 + 2e-4) ** step, 50, 100, 20) for step in range(4)]
    assert grouped(*chain) == [1, 1, 2, 2]
    assert grouped(*chain, rank=[0, 9, 0, 0]) == [1, 1, 1, 0]


def test_neighbours_are_found_anywhere_on_the_sky():
    coordinates = pytest.importorskip("astropy.coordinates")
    rng = np.random.default_rng(0)
    ra_deg = np.append(rng.uniform(0, 360, 297), [359.99, 10, 10])
    dec_deg = np.append(np.degrees(np.arcsin(rng.uniform(-1, 1, 297))), [1, 90, -89.5])
    here = coordinates.SkyCoord(ra_deg, dec_deg, unit="deg")
    period_s = np.tile(0.01 * 1.00093 ** np.arange(300), 2)
    for offset_deg, expected in ((1.95, np.arange(1, 301)), (2.05, np.zeros(300))):
        there = here.directional_offset_by(*(coordinates.Angle(a, "deg") for a in (ra_deg * 7, offset_deg)))
        positions = np.append(ra_deg, there.ra.deg), np.append(dec_deg, there.dec.deg)
        found = group_repeats(Signals(period_s, np.full(600, 50), *positions), -np.arange(600))
        np.testing.assert_array_equal(found, np.tile(expected, 2))


def test_a_pulsar_gathers_its_harmonics_in_a_crowded_beam():
    rng = np.random.default_rng(1)
    columns, rank = unrelated(3000, rng), rng.normal(size=3000)
    columns[0, :8], columns[1, :8] = 0.4321 / np.arange(1, 9) * rng.normal(1, 1e-5, 8), rng.normal(90, 0.5, 8)
    rank[0] = 10
    found = group_repeats(Signals(*columns), rank)
    assert set(found[:8]) == {1} and np.count_nonzero(found == 1) <= 9
    assert np.mean(found[8:] > 0) < 0.05


def test_a_mains_line_is_one_group_all_over_the_sky_and_swallows_nothing_else():
    rng = np.random.default_rng(2)
    mains = [0.02 / rng.integers(1, 3, 20_000) * rng.uniform(1, 1 + 1e-4, 20_000), rng.uniform(-2, 1, 20_000)]
    columns = np.hstack([unrelated(2000, rng), [*mains, *rng.uniform(1, 80, (2, 20_000))]])
    found = group_repeats(Signals(*columns), rng.normal(size=22_000))
    (line,) = set(found[2000:])
    assert line > 0 and line not in found[:2000]


@pytest.mark.parametrize(
    ("first", "second", "joins"),
    [
        ((1.0390123, 44), (1.0390123 / 16, 33.8), False),
        ((0.887126, 96), (0.4436, 75), False),
        ((1.002, 155), (0.668, 133), False),
        ((0.00239, 25.8), (0.00239, 24.2), False),
        ((0.5472084, 228.4), (1.6415736, 238.1), True),
    ],
)
def test_without_a_position_dms_must_agree_closely(first, second, joins):
    better = [(0.01 * 1.0173**n, 2000, NAN, NAN) for n in range(20)]
    assert (grouped(*better, (*first, NAN, NAN), (*second, NAN, NAN))[-1] > 0) == joins
    assert grouped((*first, 10, 10), (*second, 10, 10)) == [1, 1]


def test_a_dispersed_harmonic_does_not_join_the_mains():
    harmonic, mains = (
        (0.0999141, 105.5, NAN, NAN),
        [(0.0199821, 111.6, NAN, NAN), (0.0099916, 108.0, NAN, NAN)],
    )
    assert grouped(harmonic, *mains) == [0, 1, 1]
    assert grouped(*mains, harmonic) == [1, 1, 0]
    assert grouped((0.1, 0, NAN, NAN), (0.02, 0, NAN, NAN)) == [1, 1]


def test_poor_signals_of_a_large_survey_still_find_their_repeats():
    rng = np.random.default_rng(4)
    columns = unrelated(70_000, rng)
    columns[2:] = rng.uniform((0, -60), (360, 60), (70_000, 2)).T
    columns[:, -1000:] = columns[:, -2000:-1000] * [[1 + 1e-5], [1], [1], [1]]
    columns[0, -500:] /= 2
    found = group_repeats(Signals(*columns), -np.arange(70_000))
    assert np.mean((found[-1000:] > 0) & (found[-1000:] == found[-2000:-1000])) > 0.98
    assert np.mean(found[:-2000] > 0) < 0.01


def test_copies_share_a_group():
    rng = np.random.default_rng(3)
    originals = np.arange(100_000) % 70
    found = group_repeats(Signals(*unrelated(70, rng)[:, originals]), rng.normal(size=70)[originals])
    assert found.all() and (found == found[originals]).all() and found.max() > 65


@pytest.mark.parametrize("seed", range(3))
def test_members_agree_with_their_leader_whatever_the_order_or_batch(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    columns, rank = unrelated(30, rng)[:, rng.integers(30, size=1500)], rng.normal(size=1500)
    columns[0] *= rng.normal(1, 2e-4, 1500) / rng.integers(1, 5, 1500)
    columns[1:] += rng.normal(0, 1, (3, 1500))
    columns[2, rng.random(1500) < 0.2] = NAN
    found = group_repeats(Signals(*columns), rank)
    assert found.max() > 30
    for group in range(1, found.max() + 1):
        leader, *members = sorted(np.flatnonzero(found == group), key=lambda row: -rank[row])
        assert members
        for ratio in columns[0, members] / columns[0, leader]:
            assert ratio == pytest.approx(float(Fraction(ratio).limit_denominator(32)), rel=4e-3)

    order = rng.permutation(1500)
    monkeypatch.setattr(groups, "_TRIES_AT_ONCE", 1)
    np.testing.assert_array_equal(group_repeats(Signals(*columns[:, order]), rank[order]), found[order])
