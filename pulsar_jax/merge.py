"""Joins the scores of shards or nights into one file, and groups repeats across all of them.

A later row for a candidate replaces an earlier one. No candidate file is read.

example:
  pulsar-jax merge scores.*-of-4.csv --output=scores.csv --catalogue=psrcat.db
"""

import argparse

from pulsar_jax.runtime import cli


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = cli.Parser("merge", __doc__)
    parser.add_argument("scores", nargs="+", metavar="SCORES", help="files that score wrote, oldest first")
    parser.add_argument("--output", required=True, metavar="FILE", help="may be one of SCORES, or -")
    parser.add_argument(
        "--catalogue", metavar="FILE", help="the ATNF psrcat.db, to mark known pulsars afresh"
    )
    return parser.parse_intermixed_args(arguments)


def main(flags: argparse.Namespace) -> int:
    from pulsar_jax.scoring.merging import merge_to_file

    merge_to_file(flags.scores, flags.output, flags.catalogue)
    return 0


if __name__ == "__main__":
    cli.run(parse, main)
