"""Checks known-pulsar matching and grouping on the real set, and measures their chance rates and speed."""

import dataclasses
import time
from collections.abc import Iterator

import numpy as np
from helpers.real_set import load_real_set, read_rows
from helpers.timing import parser_for, save_results

import pulsar_jax
from pulsar_jax.matching import Catalogue, Signals, group_repeats, match_known, read_catalogue

TRIALS = 200
FOLDS = 10
BEAM_ROWS = 1000


def take(signals: Signals | Catalogue, rows: np.ndarray) -> Signals:
    return Signals(signals.period_s[rows], signals.dm[rows], signals.ra_deg[rows], signals.dec_deg[rows])


def without_positions(signals: Signals) -> Signals:
    return dataclasses.replace(signals, ra_deg=np.full(len(signals), np.nan))


def with_other_periods(signals: Signals, rng: np.random.Generator) -> Signals:
    """Moved by 3% to 20%, which breaks true matches and keeps the population's shape."""
    shift = rng.uniform(0.03, 0.2, len(signals)) * rng.choice([-1, 1], len(signals))
    return dataclasses.replace(signals, period_s=signals.period_s * np.exp(shift))


def against_labels(found: np.ndarray, truth: np.ndarray) -> dict[str, int]:
    pulsar, matched = truth != "", found != ""
    outcomes = {
        "right": pulsar & (found == truth),
        "wrong": pulsar & matched & (found != truth),
        "missed": pulsar & ~matched,
        "non-pulsars matched": ~pulsar & matched,
        "non-pulsars": ~pulsar,
    }
    return {name: int(rows.sum()) for name, rows in outcomes.items()}


def chance_rates(real: Signals, truth: np.ndarray, catalogue: Catalogue) -> dict[str, dict[str, float]]:
    rng = np.random.default_rng(0)
    placed = np.flatnonzero(~np.isnan(real.ra_deg))
    rows = np.tile(placed, TRIALS)
    donors = np.concatenate([rng.permutation(placed) for _ in range(TRIALS)])
    # Taking the position of another detection of the same pulsar is no shuffle.
    moved = (donors != rows) & ((truth[donors] != truth[rows]) | (truth[rows] == ""))
    rows, donors = rows[moved], donors[moved]
    shuffled = dataclasses.replace(take(real, rows), ra_deg=real.ra_deg[donors], dec_deg=real.dec_deg[donors])
    shuffled_names, pulsar = match_known(shuffled, catalogue).name, truth[rows] != ""
    perturbed = with_other_periods(without_positions(take(real, np.tile(np.arange(len(real)), TRIALS))), rng)
    perturbed_names, perturbed_pulsar = match_known(perturbed, catalogue).name, np.tile(truth != "", TRIALS)
    names = {
        "shuffled positions, non-pulsars": shuffled_names[~pulsar],
        "shuffled positions, pulsars": shuffled_names[pulsar],
        "shuffled positions, pulsars, as another pulsar": np.where(
            shuffled_names == truth[rows], "", shuffled_names
        )[pulsar],
        "no position, other periods, non-pulsars": perturbed_names[~perturbed_pulsar],
        "no position, other periods, pulsars": perturbed_names[perturbed_pulsar],
    } | mock_discoveries(catalogue, rng)
    return {
        case: {"trials": len(found), "percent": round(100 * float(np.mean(found != "")), 3)}
        for case, found in names.items()
    }


def mock_discoveries(catalogue: Catalogue, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each tenth of the catalogue, at other periods, against the rest."""
    folds, trials = rng.permutation(len(catalogue)) % FOLDS, []
    for fold in range(FOLDS):
        rest = catalogue.take(folds != fold)
        rows = np.tile(np.flatnonzero((folds == fold) & ~np.isnan(catalogue.dm)), TRIALS // FOLDS)
        new = with_other_periods(take(catalogue, rows), rng)
        trials.append((rows, match_known(new, rest).name, match_known(without_positions(new), rest).name))
    rows, placed, unplaced = map(np.concatenate, zip(*trials, strict=True))
    lettered = np.array([name[-1].isalpha() for name in catalogue.name])[rows]  # as cluster pulsars are
    return {
        "discoveries in the field": placed[~lettered],
        "discoveries in clusters": placed[lettered],
        "discoveries with no position": unplaced,
    }


def mock_redetections(catalogue: Catalogue) -> dict[str, dict[str, int]]:
    """The percentage of pulsars that get their own name, at harmonics and away from the beam's centre."""
    rng, rows = np.random.default_rng(0), np.flatnonzero(~np.isnan(catalogue.dm))
    known, results = take(catalogue, rows), {}
    for case, offset_deg in (
        ("0.1 deg off", 0.1),
        ("1 deg off", 1),
        ("3 deg off", 3),
        ("no position", np.nan),
    ):
        results[f"redetections, {case}"] = percentages = {}
        for divisor in (1, 2, 4, 8):
            period_s = known.period_s / divisor * (1 + 1e-4 * np.sin(rng.uniform(0, 2 * np.pi, len(known))))
            dm = rng.normal(known.dm, 0.005 * known.dm + 4 * period_s)
            seen = Signals(period_s, dm, known.ra_deg, known.dec_deg - np.copysign(offset_deg, known.dec_deg))
            right = match_known(seen, catalogue).name == catalogue.name[rows]
            percentages[f"P/{divisor}"] = round(100 * right.mean())
    return results


def grouping_purity(groups: np.ndarray, truth: np.ndarray) -> dict[str, int]:
    members = [truth[groups == group] for group in np.unique(groups[(truth != "") & (groups > 0)])]
    first, second = np.triu_indices(len(truth), 1)
    same_pulsar = (truth[first] == truth[second]) & (truth[first] != "")
    together = (groups[first] == groups[second]) & (groups[first] > 0)
    return {
        "groups": int(groups.max()),
        "rows in groups": int(np.count_nonzero(groups)),
        "groups with a pulsar": len(members),
        "pure": sum(len(set(names)) == 1 for names in members),
        "with two pulsars": sum(len(set(names) - {""}) > 1 for names in members),
        "with a non-pulsar": sum("" in names for names in members),
        "pairs of one pulsar": int(same_pulsar.sum()),
        "of those, together": int((same_pulsar & together).sum()),
    }


def surveys(count: int, real: Signals) -> Iterator[tuple[str, Signals, np.ndarray]]:
    """Names, signals and ranks. Those named "unrelated" have no true groups."""
    rng = np.random.default_rng(0)
    beam, rank = np.arange(count) // BEAM_ROWS, rng.normal(size=count)
    ra_deg, dec_deg = rng.uniform(0, 360, count)[beam], np.degrees(np.arcsin(rng.uniform(-1, 1, count)))[beam]
    period_s, dm = 10 ** rng.uniform(-3, 1, count), 10 ** rng.uniform(0.5, 3, count)
    unrelated = Signals(period_s, dm, ra_deg, dec_deg)
    yield "unrelated, in beams of 1,000", unrelated, rank
    yield "unrelated, with no position", without_positions(unrelated), rank
    yield "unrelated, at one position and DM", Signals(period_s, *np.full((3, count), 24.0)), rank
    mains_s = 0.02 / rng.integers(1, 5, count) * (1 + 1e-4 * rng.normal(size=count))
    mains = Signals(mains_s, dm - 5, ra_deg, dec_deg)
    yield "mains and its harmonics, at every DM", mains, rank
    half_placed = dataclasses.replace(mains, ra_deg=np.where(rank > 0, ra_deg, np.nan))
    yield "mains, the worse half with no position", half_placed, rank
    copied = np.arange(count) % len(real)
    yield "copies of the real set", take(real, copied), rank[copied]


def speed(signals: Signals, rank: np.ndarray, catalogue: Catalogue) -> dict[str, float]:
    """In CPU seconds, as the work is on one core."""
    start = time.process_time()
    match_known(signals, catalogue)
    matched = time.process_time()
    groups = group_repeats(signals, rank)
    seconds = {"match_s": round(matched - start, 2), "group_s": round(time.process_time() - matched, 2)}
    return seconds | {"groups": int(groups.max()), "percent grouped": round(100 * np.mean(groups > 0), 2)}


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000], help="sizes to time")
    flags = parser.parse_args()
    real_set = load_real_set()
    catalogue = read_catalogue(real_set.root / "catalogue/psrcat.db")
    truth = np.array([row["pulsar"] for row in read_rows(real_set.root / "real/labels.csv")], object)
    candidates = [pulsar_jax.read(path) for path in real_set.paths]
    real = Signals(*np.array([(c.period_s, c.dm, c.ra_deg, c.dec_deg) for c in candidates], float).T)
    found, arrays = match_known(real, catalogue).name, np.char.endswith(real_set.names, ".npz")
    blind = match_known(without_positions(real), catalogue).name
    scores = pulsar_jax.load_model("default").score(candidates)

    results: dict[str, dict] = {
        ".pfd and .phcx": against_labels(found[~arrays], truth[~arrays]),
        ".pfd and .phcx, positions withheld": against_labels(blind[~arrays], truth[~arrays]),
        ".npz, which have no position": against_labels(found[arrays], truth[arrays]),
        **chance_rates(real, truth, catalogue),
        **mock_redetections(catalogue),
        "grouping": grouping_purity(group_repeats(real, scores), truth),
    }
    for count in flags.rows:
        for name, signals, rank in surveys(count, real):
            results[f"{count:,} {name}"] = speed(signals, rank, catalogue)
    for name, figures in results.items():
        print(f"{name:<50}{', '.join(f'{key}: {value}' for key, value in figures.items())}")
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
