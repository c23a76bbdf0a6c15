"""Compares scores with labels: the papers' metrics with intervals, plots, and a threshold to use.

example:
  pulsar-jax evaluate scores.csv --labels=labels.csv --output=report
"""

import argparse
from pathlib import Path

from pulsar_jax.runtime import cli


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = cli.Parser("evaluate", __doc__)
    parser.add_argument("files", nargs="*", metavar="SCORES", help="a file that `score` wrote, or several")
    parser.add_argument("--scores", action="append", default=[], metavar="CSV", help="the same, as a flag")
    parser.add_argument("--labels", action="append", required=True, metavar="CSV", help=cli.LABELS_HELP)
    parser.add_argument("--output", type=Path, metavar="DIR", help="also write metrics.json and plots there")
    parser.add_argument("--threshold", type=float, default=0.5, metavar="SCORE", help="default: 0.5")
    parser.add_argument(
        "--recall", type=float, default=0.99, help="suggest a threshold for it (default: 0.99)"
    )
    flags = parser.parse_intermixed_args(arguments)
    flags.scores = [*flags.files, *flags.scores]
    if not flags.scores:
        parser.error("name a file of scores")
    if not (0 <= flags.threshold <= 1 and 0 <= flags.recall <= 1):
        parser.error("--threshold and --recall must lie from 0 to 1")
    return flags


def main(flags: argparse.Namespace) -> int:
    from pulsar_jax.evaluation.report import evaluate_files

    print(evaluate_files(flags.scores, flags.labels, flags.threshold, flags.recall, flags.output), end="")
    return 0


if __name__ == "__main__":
    cli.run(parse, main)
