"""Writes a simulated survey: .pfd files of pulsars, interference and noise, and labels.csv.

example:
  pulsar-jax simulate --output=survey --count=500 --seed=1
"""

import argparse
from pathlib import Path

from pulsar_jax.runtime import cli


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = cli.Parser("simulate", __doc__)
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    parser.add_argument("--count", type=int, required=True, metavar="N", help="each takes about 1 MB")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--pulsar_fraction", type=float, default=0.5, metavar="F", help="default: 0.5")
    return parser.parse_args(arguments)


def main(flags: argparse.Namespace) -> int:
    from pulsar_jax.simulation.files import write_survey

    write_survey(flags.output, flags.count, flags.seed, flags.pulsar_fraction)
    cli.log.info("wrote %d simulated candidates and labels.csv to %s", flags.count, flags.output)
    return 0


if __name__ == "__main__":
    cli.run(parse, main)
