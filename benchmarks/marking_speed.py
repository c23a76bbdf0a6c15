"""Measures the CPU time and memory of grouping and marking, on made-up surveys."""

import dataclasses
import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
from helpers.real_set import load_real_set
from helpers.timing import parser_for, save_results

from pulsar_jax.matching import Catalogue, read_catalogue
from pulsar_jax.tables.marking import mark
from pulsar_jax.tables.scores import Scores, empty_column

BEAM_ROWS = 1000


def surveys(count: int) -> Iterator[tuple[str, Scores]]:
    """Those named "unrelated" have no true groups."""
    rng = np.random.default_rng(0)
    beam = np.arange(count) // BEAM_ROWS
    unrelated = Scores.of(
        path=empty_column("path", count),
        logit=rng.normal(size=count),
        period_ms=10 ** rng.uniform(0, 4, count),
        dm=10 ** rng.uniform(0.5, 3, count),
        ra_deg=rng.uniform(0, 360, count)[beam],
        dec_deg=np.degrees(np.arcsin(rng.uniform(-1, 1, count)))[beam],
    )
    yield "unrelated, in beams of 1,000", unrelated
    yield "unrelated, with no position", dataclasses.replace(unrelated, ra_deg=np.full(count, np.nan))
    fixed = dict.fromkeys(("dm", "ra_deg", "dec_deg"), np.full(count, 24.0))
    yield "unrelated, at one position and DM", dataclasses.replace(unrelated, **fixed)
    mains_ms = 20 / rng.integers(1, 5, count) * rng.normal(1, 1e-4, count)
    mains = dataclasses.replace(unrelated, period_ms=mains_ms, dm=unrelated.dm - 5)
    yield "mains and its harmonics, at every DM", mains
    half_placed = np.where(mains.logit > 0, mains.ra_deg, np.nan)
    yield "mains, the worse half with no position", dataclasses.replace(mains, ra_deg=half_placed)
    yield "copies of 1,000 rows", unrelated.take(np.arange(count) % 1000)


def measure(scores: Scores, catalogue: Catalogue) -> dict[str, float]:
    """In CPU seconds, as the work is on one core. Tracing slows it, so memory has a run of its own."""
    start = time.process_time()
    marked = mark(scores, catalogue)
    seconds = time.process_time() - start
    grouped = float(np.mean(marked.group > 0))
    del marked
    tracemalloc.start()
    mark(scores, catalogue)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {
        "seconds": round(seconds, 1),
        "MB": round(peak_bytes / 1e6),
        "percent grouped": round(100 * grouped, 1),
    }


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[1_000_000, 10_000_000], help="sizes to time")
    flags = parser.parse_args()
    catalogue = read_catalogue(load_real_set().root / "catalogue/psrcat.db")
    results = {}
    for count in flags.rows:
        for name, scores in surveys(count):
            results[f"{count:,} {name}"] = figures = measure(scores, catalogue)
            print(f"{count:,} {name}: {figures}", flush=True)
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
