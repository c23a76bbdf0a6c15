"""Checks the marking of known pulsars on the real set, and measures how often it marks a discovery."""

import dataclasses

import numpy as np
from helpers.real_set import load_real_set
from helpers.timing import parser_for, save_results

from pulsar_jax import score_table
from pulsar_jax.matching import Catalogue, read_catalogue
from pulsar_jax.matching.ranges import slices
from pulsar_jax.runtime import memory
from pulsar_jax.tables.marking import mark
from pulsar_jax.tables.scores import Scores

TRIALS = 20
FOLDS = 10
NEW_PER_TABLE = 50
UNMARKED_MEMBER = "unmarked member"
DISCOVERY_SNR, DISCOVERY_HARMONICS = 15, (1, 2, 3, 4)


def scores_of(paths: list) -> Scores:
    """In the order of the paths, with no marks."""
    table = score_table(paths)
    row_of = {path: row for row, path in enumerate(table["path"])}
    rows = [row_of[str(path)] for path in paths]
    columns = ("path", "logit", "snr", "period_ms", "dm", "ra_deg", "dec_deg")
    return Scores.of(**{name: np.asarray(table[name])[rows] for name in columns})


def detections(pulsars: Catalogue, rng: np.random.Generator, snr: float, divisor: float = 1) -> Scores:
    """Simulated, with Earth's Doppler shift and a scatter in DM."""
    count = len(pulsars)
    period_s = pulsars.period_s / divisor * (1 + 1e-4 * np.sin(rng.uniform(0, 2 * np.pi, count)))
    return Scores.of(
        path=pulsars.name,
        logit=rng.uniform(2, 15, count),
        snr=np.full(count, snr),
        period_ms=1e3 * period_s,
        dm=rng.normal(pulsars.dm, 0.005 * pulsars.dm + 4 * period_s),
        ra_deg=pulsars.ra_deg,
        dec_deg=pulsars.dec_deg,
    )


def without_positions(scores: Scores) -> Scores:
    return dataclasses.replace(scores, ra_deg=np.full(len(scores), np.nan))


def with_other_periods(scores: Scores, rng: np.random.Generator) -> Scores:
    """Moved by 3% to 20%, which breaks true matches and keeps the population's shape."""
    shift = rng.uniform(0.03, 0.2, len(scores)) * rng.choice([-1, 1], len(scores))
    return dataclasses.replace(scores, period_ms=scores.period_ms * np.exp(shift))


def at_harmonic(scores: Scores, number: int) -> Scores:
    return dataclasses.replace(
        scores,
        period_ms=scores.period_ms / number,
        snr=scores.snr / number**0.5,
        logit=scores.logit + 1 - number,
    )


def bases_among(new: Scores, others: Scores, catalogue: Catalogue, per_table: int) -> np.ndarray:
    """`known_basis` of new sources, each in a table with its harmonics, a few more new ones and the others.

    Each harmonic is one more chance of a false mark. Direct matches do not depend on the table,
    so they are made once. An unmarked source whose group a known pulsar leads gets "unmarked member".
    """
    others = mark(others, catalogue)
    harmonics = [mark(at_harmonic(new, number), catalogue) for number in DISCOVERY_HARMONICS]
    bases = []
    for rows in slices(len(new), per_table):
        table = Scores.concatenate([*(harmonic.take(rows) for harmonic in harmonics), others])
        table = mark(table, None)
        by_rank = np.argsort(-table.logit)
        leaders = by_rank[np.unique(table.group[by_rank], return_index=True)[1]]
        known_groups = table.group[leaders[table.known_pulsar[leaders] != ""]]
        is_member = np.isin(table.group, known_groups) & (table.known_pulsar == "")
        bases.append(np.where(is_member, UNMARKED_MEMBER, table.known_basis)[: rows.stop - rows.start])
    return np.concatenate(bases)


def chance(bases: np.ndarray) -> dict[str, float]:
    return {
        "trials": len(bases),
        "percent": round(100 * float(np.mean((bases != "") & (bases != UNMARKED_MEMBER))), 2),
        "through a group": round(100 * float(np.mean(bases == "group")), 2),
        UNMARKED_MEMBER: round(100 * float(np.mean(bases == UNMARKED_MEMBER)), 2),
    }


def against_labels(found: np.ndarray, truth: np.ndarray) -> dict[str, int]:
    pulsar, matched = truth != "", found != ""
    outcomes = {
        "right": pulsar & (found == truth),
        "wrong": pulsar & matched & (found != truth),
        "missed": pulsar & ~matched,
        "non-pulsars marked": ~pulsar & matched,
        "non-pulsars": ~pulsar,
    }
    return {name: int(rows.sum()) for name, rows in outcomes.items()}


def mock_discoveries(real: Scores, catalogue: Catalogue) -> dict[str, dict[str, float]]:
    """Each tenth of the catalogue at other periods, against the rest."""
    rng, trials = np.random.default_rng(0), []
    has_dm, folds = ~np.isnan(catalogue.dm), rng.permutation(len(catalogue)) % FOLDS
    for fold in range(FOLDS):
        rest, rows = catalogue.take(folds != fold), np.flatnonzero(has_dm & (folds == fold))
        new = with_other_periods(detections(catalogue.take(np.tile(rows, TRIALS)), rng, DISCOVERY_SNR), rng)
        known = detections(catalogue.take(has_dm & (folds != fold)), rng, 2 * DISCOVERY_SNR)
        placed = bases_among(new, real, rest, NEW_PER_TABLE)
        unplaced = bases_among(without_positions(new), real, rest, NEW_PER_TABLE)
        trials.append((new.path, placed, unplaced, bases_among(new, known, rest, len(rows))))
    names, placed, unplaced, among_all = map(np.concatenate, zip(*trials, strict=True))
    lettered = np.array([name[-1].isalpha() for name in names])  # as cluster pulsars are
    return {
        "mock discoveries": chance(placed),
        "mock discoveries, no position": chance(unplaced),
        "mock discoveries among all known pulsars": chance(among_all),
        "the same, in the field": chance(among_all[~lettered]),
        "the same, in clusters": chance(among_all[lettered]),
    }


def moved_candidates(
    real: Scores, truth: np.ndarray, discoveries: Scores, catalogue: Catalogue
) -> dict[str, dict[str, float]]:
    """Real candidates at other periods, beside the real set's pulsars."""
    rng, pulsars = np.random.default_rng(0), real.take(truth != "")
    sources = {
        "real discoveries": discoveries,
        "real non-pulsars": real.take(truth == ""),
    }
    results = {}
    for name, source in sources.items():
        moved = with_other_periods(Scores.concatenate([source] * TRIALS), rng)
        results[f"{name}, other periods"] = chance(bases_among(moved, pulsars, catalogue, NEW_PER_TABLE))
    return results


def mock_redetections(catalogue: Catalogue) -> dict[str, dict[str, int]]:
    """The percentage of pulsars that get their own name from one detection."""
    rng, results = np.random.default_rng(0), {}
    known = catalogue.take(~np.isnan(catalogue.dm))
    brightest = np.argsort(-known.flux_mjy)
    for sample, pulsars in (("all", known), ("brightest 100", known.take(brightest[:100].repeat(10)))):
        for offset_deg in (0.1, 1, 3, 10, np.nan):
            results[f"redetections, {sample}, {offset_deg} deg off"] = percentages = {}
            for harmonic, divisor in (("1", 1), ("1/2", 2), ("1/8", 8), ("3/7", 7 / 3)):
                seen = detections(pulsars, rng, DISCOVERY_SNR, divisor)
                seen = dataclasses.replace(seen, dec_deg=seen.dec_deg - np.copysign(offset_deg, seen.dec_deg))
                marked = mark(seen, catalogue)
                right = (marked.known_pulsar == pulsars.name) & (marked.known_basis != "group")
                percentages[harmonic] = round(100 * right.mean())
    return results


def grouping_purity(groups: np.ndarray, truth: np.ndarray) -> dict[str, int]:
    members = [truth[groups == group] for group in np.unique(groups[(truth != "") & (groups > 0)])]
    first, second = np.triu_indices(len(truth), 1)
    same_pulsar = (truth[first] == truth[second]) & (truth[first] != "")
    return {
        "groups with a pulsar": len(members),
        "pure": sum(len(set(names)) == 1 for names in members),
        "with two pulsars": sum(len(set(names) - {""}) > 1 for names in members),
        "with a non-pulsar": sum("" in names for names in members),
        "pairs of one pulsar": int(same_pulsar.sum()),
        "of those, together": int((same_pulsar & (groups[first] == groups[second])).sum()),
    }


def hidden_discoveries(real: Scores, discoveries: Scores) -> dict[str, int]:
    """Every discovery is a different pulsar, so none should share a group."""
    groups = mark(Scores.concatenate([discoveries, real]), None).group[: len(discoveries)]
    return {"discoveries": len(discoveries), "in a group": int(np.count_nonzero(groups > 0))}


def main() -> None:
    flags = parser_for(__file__, __doc__).parse_args()
    memory.keep_all_blocks()
    real_set = load_real_set()
    catalogue = read_catalogue(real_set.root / "catalogue/psrcat.db")
    real, truth = scores_of(real_set.paths), real_set.column("pulsar").astype(object)
    marked, arrays = mark(real, catalogue), np.char.endswith(real_set.names, ".npz")
    discoveries = scores_of(load_real_set("discoveries").paths)
    blind = mark(without_positions(real), catalogue).known_pulsar
    results: dict[str, dict] = {
        ".pfd and .phcx": against_labels(marked.known_pulsar[~arrays], truth[~arrays]),
        ".pfd and .phcx, positions withheld": against_labels(blind[~arrays], truth[~arrays]),
        ".npz, which have no position": against_labels(marked.known_pulsar[arrays], truth[arrays]),
        "grouping": grouping_purity(marked.group, truth),
        "real discoveries beside the real set": hidden_discoveries(real, discoveries),
        **mock_discoveries(real, catalogue),
        **moved_candidates(real, truth, discoveries, catalogue),
        **mock_redetections(catalogue),
    }
    for name, figures in results.items():
        print(f"{name:<50}{', '.join(f'{key}: {value}' for key, value in figures.items())}")
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
