"""Writes one HTML file for looking at scored candidates and labelling them. It works offline.

The labels that it exports go to `train --labels` and `evaluate --labels` as they are.
The exit status is 3 when the page was written, but some of its candidates could not be read.

examples:
  pulsar-jax review scores.csv --catalogue=psrcat.db
  pulsar-jax review scores.csv --labels=mine.csv --labels=colleague.csv
  pulsar-jax review scores.*-of-4.csv --pick=informative --output=to_label.html
"""

import argparse
import dataclasses
from typing import Any

from pulsar_jax.runtime import cli

_DEFAULT_COUNTS = {"best": 1000, "informative": 100}
_MAX_COUNT = 5000


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = cli.Parser("review", __doc__)
    parser.add_argument("scores", nargs="+", metavar="SCORES", help="a file that `score` wrote, or several")
    parser.add_argument("--output", default="review.html", metavar="FILE", help="default: review.html")
    parser.add_argument(
        "--pick",
        choices=_DEFAULT_COUNTS,
        default="best",
        help="the highest scores (default), or those most worth labelling: uncertain and unlike each other",
    )
    defaults = " or ".join(f"{count} {pick}" for pick, count in _DEFAULT_COUNTS.items())
    parser.add_argument("--count", type=int, metavar="N", help=f"up to {_MAX_COUNT} (default: {defaults})")
    parser.add_argument("--catalogue", metavar="FILE", help="the ATNF psrcat.db, to mark known pulsars")
    files: dict[str, Any] = {"action": "append", "default": [], "metavar": "CSV"}
    parser.add_argument("--labels", **files, help=f"labels to show and to export again: {cli.LABELS_HELP}")
    parser.add_argument("--skip", **files, help="the same, but the labelled candidates are left off the page")
    parser.add_argument("--model", default="default", help="the one that made the scores, to explain them")
    parser.add_argument("--allow_errors", action="store_true", help="exit with 0 though some were not read")
    flags = parser.parse_intermixed_args(arguments)
    if flags.count is None:
        flags.count = _DEFAULT_COUNTS[flags.pick]
    if not 1 <= flags.count <= _MAX_COUNT:
        parser.error(f"--count={flags.count} is outside the limit of 1 to {_MAX_COUNT}")
    return flags


def main(flags: argparse.Namespace) -> int:
    from pulsar_jax.reviewing.job import Review, review_to_file

    review = Review(**{field.name: getattr(flags, field.name) for field in dataclasses.fields(Review)})
    unread = review_to_file(review)
    return cli.EXIT_SOME_UNREAD if unread and not flags.allow_errors else 0


if __name__ == "__main__":
    cli.run(parse, main)
