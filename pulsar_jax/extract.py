"""Stores candidates' features as a TFDS dataset, which `train --data` takes.

example:
  pulsar-jax extract survey/ --recipe=sgan --labels=survey/labels.csv --output=dataset
"""

import argparse
from pathlib import Path

from pulsar_jax.features import RECIPE_NAMES
from pulsar_jax.runtime import cli


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = cli.Parser("extract", __doc__)
    parser.add_argument("paths", nargs="+", metavar="PATH", help=cli.PATH_HELP)
    parser.add_argument("--recipe", required=True, choices=RECIPE_NAMES, help="that of the model to train")
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    parser.add_argument("--labels", action="append", default=[], metavar="CSV", help=cli.LABELS_HELP)
    parser.add_argument("--allow_errors", action="store_true", help="exit with 0 though some were unreadable")
    return parser.parse_intermixed_args(arguments)


def main(flags: argparse.Namespace) -> int:
    from pulsar_jax.datasets.extracted import extract_dataset

    stored, unread = extract_dataset(flags.paths, flags.recipe, flags.labels, flags.output)
    cli.log.info("stored %d candidates in %s; %d could not be read", stored, flags.output, unread)
    return cli.EXIT_SOME_UNREAD if unread and not flags.allow_errors else 0


if __name__ == "__main__":
    cli.run(parse, main)
