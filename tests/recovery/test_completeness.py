"""The `completeness` command, its choice of hosts and its intervals."""

import errno
import os
import shutil

import numpy as np
import pytest
from commands import read_rows, run, run_process

import pulsar_jax
from pulsar_jax.recovery.choosing import choose_hosts, possible_hosts
from pulsar_jax.recovery.rates import share_of
from pulsar_jax.tables.scores import Scores


def column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def write_noise(path, subints=16, period_s=0.1, **others):
    np.savez(
        path, time_phase=np.random.default_rng(0).normal(size=(subints, 32)), period_s=period_s, **others
    )


@pytest.fixture(scope="module")
def result(survey, tmp_path_factory):
    directory = tmp_path_factory.mktemp("completeness")
    printed = run("completeness", survey, f"--output={directory}", "--count=600").stdout
    assert printed == (directory / "summary.txt").read_text()
    return directory


@pytest.fixture
def no_figures(monkeypatch):
    """They take most of a small run's time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


def test_each_injection_is_placed_in_the_users_own_list(result, survey, tmp_path):
    run("score", survey, f"--output={tmp_path / 'scores.csv'}")
    scores = {row["path"]: row for row in read_rows(tmp_path / "scores.csv")}
    listed = column(scores.values(), "logit")
    rows = read_rows(result / "injections.csv")
    assert len(rows) == 600 and list(rows[0])[:6] == ["snr", "period_ms", "dm", "duty_cycle", "score", "rank"]
    for row in rows:
        assert int(row["rank"]) == 1 + np.sum(listed > float(row["logit"]))
        assert (row["period_ms"], row["dm"]) == (scores[row["host"]]["period_ms"], scores[row["host"]]["dm"])
    snr, found = column(rows, "snr"), column(rows, "score") >= 0.5
    assert found[snr < 5].mean() < 0.4 and found[snr > 20].mean() > 0.85
    assert 0.65 < np.median((column(rows, "measured_snr") / snr)[(snr > 8) & (snr < 30)]) < 1


def test_the_tables_follow_from_the_injections(result):
    rows = read_rows(result / "injections.csv")
    snr, found, ranks = column(rows, "snr"), column(rows, "score") >= 0.5, column(rows, "rank")
    recalls = read_rows(result / "recall.csv")
    for row in recalls:
        values = column(rows, row["quantity"])
        low, high = float(row["low"]), float(row["high"])
        inside = (
            (values > low)
            & (values <= high)
            & (snr >= float(row["snr_low"]))
            & (snr < float(row["snr_high"]))
        )
        assert (int(row["injected"]), int(row["found"])) == (inside.sum(), found[inside].sum())
        assert float(row["recall"]) == pytest.approx(found[inside].mean(), abs=1e-4)
        assert float(row["recall_low"]) <= float(row["recall"]) <= float(row["recall_high"])
    for quantity in ("snr", "period_ms", "dm", "duty_cycle"):
        whole = [
            row
            for row in recalls
            if (row["quantity"], row["snr_low"], row["snr_high"]) == (quantity, "4", "100")
        ]
        assert column(whole, "injected").sum() == 600

    depths = read_rows(result / "depth.csv")
    assert {row["recall"] for row in depths} == {"0.8", "0.9", "0.95"}
    for row in depths:
        inside = ranks[(snr >= float(row["snr_low"])) & (snr < float(row["snr_high"]))]
        assert (
            np.mean(inside < int(row["rank"])) < float(row["recall"]) <= np.mean(inside <= int(row["rank"]))
        )


def test_it_says_what_it_measures_and_draws_it(result):
    summary = (result / "summary.txt").read_text()
    assert "simulated" in summary and "the classifier and not the search" in summary
    for name in ("recall", "depth"):
        assert (result / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert b"/Type3" not in (result / f"{name}.pdf").read_bytes()


def test_a_seed_gives_the_same_bytes_and_a_rerun_spares_other_files(result, survey, tmp_path):
    shutil.copytree(result, tmp_path, dirs_exist_ok=True)
    (tmp_path / "recall.pdf").write_text("stale")
    (tmp_path / "notes.txt").write_text("mine")
    run("completeness", survey, f"--output={tmp_path}", "--count=600")
    assert contents(tmp_path) == contents(result) | {"notes.txt": b"mine"}


def test_the_seed_and_the_threshold_count(result, survey, tmp_path, no_figures):
    run("completeness", survey, f"--output={tmp_path}", "--count=20", "--seed=1", "--threshold=0")
    snrs = [{row["snr"] for row in read_rows(each / "injections.csv")} for each in (result, tmp_path)]
    assert not snrs[0] & snrs[1]
    assert {row["recall"] for row in read_rows(tmp_path / "recall.csv")} == {"1"}


@pytest.mark.slow
def test_the_number_of_cores_changes_nothing(survey, tmp_path):
    for cores in "12":
        arguments = (survey, f"--output={tmp_path / cores}", "--count=2000")
        run_process("completeness", *arguments, env={"SLURM_CPUS_PER_TASK": cores})
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


@pytest.mark.parametrize("name", ["injections.csv", "summary.txt", "recall.pdf"])
def test_a_file_that_it_did_not_write_is_not_replaced(survey, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert name in run("completeness", survey, f"--output={tmp_path}", status=1).stderr
    assert contents(tmp_path) == {name: b"mine"}
    assert (
        "not a directory" in run("completeness", survey, f"--output={tmp_path / name / 'a'}", status=1).stderr
    )


def test_a_full_disk_leaves_the_earlier_result_whole(result, survey, tmp_path, monkeypatch, no_figures):
    shutil.copytree(result, tmp_path, dirs_exist_ok=True)
    room = iter(range(6))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space" in run("completeness", survey, f"--output={tmp_path}", "--count=5", status=1).stderr
    assert contents(tmp_path) == contents(result)


def test_bad_files_are_named_and_their_injections_go_to_others(tmp_path):
    write_noise(tmp_path / "=no_dm.npz")
    write_noise(tmp_path / "lone.npz", subints=1, period_s=0.3)
    (tmp_path / "broken.pfd").write_text("not a fold")
    names = ("=no_dm.npz", "lone.npz", "broken.pfd")
    done = run("completeness", *names, "--output=out", "--count=30", status=3, cwd=tmp_path)
    assert "broken.pfd" in done.stderr and "lone.npz" in done.stderr and "1 more could not" in done.stdout
    assert [row["path"] for row in read_rows(tmp_path / "out/unread.csv")] == ["broken.pfd"]
    rows = read_rows(tmp_path / "out/injections.csv")
    assert [(row["host"], row["dm"]) for row in rows] == [("./=no_dm.npz", "")] * 30


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"dm": 0}, "a DM of 2.3"), ({"subints": 1}, "single profile"), ({"period_s": 0}, "scored")],
)
def test_without_a_host_nothing_is_written(tmp_path, options, cause):
    write_noise(tmp_path / "a.npz", **options)
    assert cause in run("completeness", "a.npz", "--output=out", status=1, cwd=tmp_path).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("flag", ["--count=0", "--count=1000001", "--seed=-1", "--threshold=nan"])
def test_a_flag_out_of_range_is_refused(flag):
    assert flag.split("=")[0] in run("completeness", "a", "--output=b", flag, status=2).stderr


def test_each_host_is_read_once_after_it_is_scored(survey, tmp_path, monkeypatch, no_figures):
    reads, read = [], pulsar_jax.formats.read
    monkeypatch.setattr(pulsar_jax.formats, "read", lambda path: reads.append(path) or read(path))
    run("completeness", survey, f"--output={tmp_path}", "--count=200")
    hosts = {row["host"] for row in read_rows(tmp_path / "injections.csv")}
    assert len(reads) == 40 + len(hosts)


def test_bright_candidates_are_hosts_only_for_want_of_faint_ones():
    def hosts(snr):
        survey = Scores.of(path=[""] * 4, score=[0.5] * 4, period_ms=[100] * 4, dm=[30] * 4, snr=snr)
        return possible_hosts(survey).tolist()

    assert hosts([5, 300, 12, 19]) == [0, 2, 3]
    assert hosts([500, 300, 40, 900]) == [1, 2]


def test_a_crowd_at_one_period_counts_once_and_hosts_are_few():
    periods = np.append(np.full(100_000, 20.0), np.geomspace(50, 5000, 99))
    chosen = choose_hosts(periods, 10_000, seed=0)
    assert np.mean(periods[chosen] == 20) == pytest.approx(0.01, abs=0.002)
    assert len(set(choose_hosts(np.geomspace(1, 1e4, 100_000), 10_000, seed=0))) == 1000


def test_intervals_cover_the_truth_though_a_hosts_injections_are_alike():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 25)
    ends = np.array([share_of(rng.random(1000) < rng.random(40)[groups], groups)[1:] for _ in range(40)])
    assert np.mean((ends[:, 0] < 0.5) & (ends[:, 1] > 0.5)) >= 0.85
    assert np.diff(ends).mean() == pytest.approx(2 * 1.96 * np.sqrt((1 / 12 + 1 / 150) / 40), rel=0.15)
    assert share_of(np.ones(10, bool), np.arange(10))[1] == pytest.approx(0.722, abs=1e-3)  # Wilson's
