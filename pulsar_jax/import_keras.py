"""Turns the SGAN or CCNN authors' Keras models into a model directory. Several files give their mean score.

example:
  pulsar-jax import-keras H-CCNN.h5 V-CCNN.h5 --output=models/ccnn
"""

import argparse
from pathlib import Path

from pulsar_jax.runtime import cli


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = cli.Parser("import-keras", __doc__)
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE.h5", help="CCNNs, or SGAN discriminators"
    )
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new or empty directory")
    return parser.parse_intermixed_args(arguments)


def main(flags: argparse.Namespace) -> int:
    from pulsar_jax.model.keras_import.convert import import_files

    names = import_files(flags.files, flags.output)
    cli.log.info("imported %s; score with --model=%s", ", ".join(names), flags.output)
    return 0


if __name__ == "__main__":
    cli.run(parse, main)
