"""Lists the candidates that could be new: above the threshold, not known, and the best of each group.

It writes shortlist.csv, and shortlist.pdf with a page for each, and says how many it left out and why.
The exit status is 3 when both were written, but some of the shortlisted files could not be read.

examples:
  pulsar-jax shortlist scores.csv --output=shortlist --catalogue=psrcat.db
  pulsar-jax shortlist night*/scores.csv --output=talk --count=20 --include_known
"""

import argparse

from pulsar_jax.runtime import cli

_DEFAULT_COUNT, _MAX_COUNT = 1000, 2000


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = cli.Parser("shortlist", __doc__)
    parser.add_argument("scores", nargs="+", metavar="SCORES", help="a file that `score` wrote, or several")
    parser.add_argument(
        "--output", required=True, metavar="DIR", help="an earlier shortlist there is replaced"
    )
    parser.add_argument(
        "--count",
        type=int,
        default=_DEFAULT_COUNT,
        metavar="N",
        help=f"keep only the best N, up to {_MAX_COUNT} (default: {_DEFAULT_COUNT})",
    )
    parser.add_argument("--min_score", type=float, default=0.5, metavar="SCORE", help="default: 0.5")
    parser.add_argument("--include_known", action="store_true", help="keep those that match a known pulsar")
    parser.add_argument(
        "--catalogue", metavar="FILE", help="the ATNF psrcat.db, to mark known pulsars and find the nearest"
    )
    parser.add_argument("--model", default="default", help="the model that made the scores, to explain them")
    parser.add_argument("--allow_errors", action="store_true", help="exit with 0 though some were not read")
    flags = parser.parse_intermixed_args(arguments)
    if not 1 <= flags.count <= _MAX_COUNT:
        parser.error(f"--count={flags.count} is outside the limit of 1 to {_MAX_COUNT}")
    if not 0 <= flags.min_score <= 1:
        parser.error(f"--min_score={flags.min_score:g} is not from 0 to 1")
    return flags


def main(flags: argparse.Namespace) -> int:
    from pulsar_jax.shortlisting.job import Request, shortlist_to_directory

    request = Request(
        files=flags.scores,
        output=flags.output,
        count=flags.count,
        min_score=flags.min_score,
        include_known=flags.include_known,
        catalogue=flags.catalogue,
        model=flags.model,
    )
    unread = shortlist_to_directory(request)
    return cli.EXIT_SOME_UNREAD if unread and not flags.allow_errors else 0


if __name__ == "__main__":
    cli.run(parse, main)
