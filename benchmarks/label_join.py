"""Time and memory to join labels to a survey's names. No candidate files are needed."""

import resource

from helpers.timing import parser_for, save_results, seconds

from pulsar_jax.tables.join import join_labels
from pulsar_jax.tables.labels import Label

_PER_BEAM = 200
_BEAMS = 250


def name_of(row: int, unique: bool) -> str:
    beam, number = divmod(row, _PER_BEAM)
    pointing, beam = divmod(beam, _BEAMS)
    prefix = f"J{pointing:04d}_60101.25_cfbf{beam:05d}" if unique else "cand"
    return f"survey/J{pointing:04d}/cfbf{beam:05d}/{prefix}_{number:05d}.ar"


def time_joins(rows: int, count: int, unique: bool) -> dict[str, float]:
    names = [name_of(row, unique) for row in range(rows)]
    labelled = names[:: rows // count + 1]
    spellings = {"paths": labelled, "plots": [f"plots/{name.removesuffix('.ar')}.png" for name in labelled]}
    results = {"names_mb": peak_mb()}
    for spelling, given in spellings.items():
        labels = [Label(name, "pulsar", "/labels", "labels.csv") for name in given]
        results[f"{spelling}_s"] = seconds(lambda labels=labels: join_labels(labels, names))
    return results | {"peak_mb": peak_mb()}


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--labels", type=int, default=10_000)
    parser.add_argument("--repeated", action="store_true", help="give every beam the same base names")
    flags = parser.parse_args()
    results = time_joins(flags.rows, flags.labels, unique=not flags.repeated)
    print(results)
    save_results(flags.output, results)


if __name__ == "__main__":
    main()
