"""`pulsar-jax NAME` runs the same program as `python -m pulsar_jax.NAME`."""

import importlib
import importlib.metadata
import sys

from pulsar_jax.runtime import cli

_COMMANDS = {
    "score": "rank candidate files",
    "merge": "join the scores of shards or nights",
    "shortlist": "list the candidates that could be new, with a page for each",
    "review": "inspect and label candidates in a browser",
    "completeness": "measure which pulsars the classifier would miss in your data",
    "train": "train a model",
    "evaluate": "compare scores with labels",
    "extract": "store candidates' features as a TFDS dataset",
    "simulate": "write a simulated survey as .pfd files",
    "import-keras": "convert the papers' published weights",
}


def main() -> None:
    parser = cli.Parser("", "\n".join(f"  {name:<14}{purpose}" for name, purpose in _COMMANDS.items()))
    parser.prog, parser.usage = "pulsar-jax", "pulsar-jax COMMAND [--help] ..."
    parser.add_argument("command", choices=_COMMANDS, metavar="COMMAND", help="one of the above")
    if sys.argv[1:] == ["--version"]:
        return print(importlib.metadata.version("pulsar_jax"))
    name = parser.parse_args(sys.argv[1:2]).command
    del sys.argv[1]
    command = importlib.import_module(f"pulsar_jax.{name.replace('-', '_')}")
    cli.run(command.parse, command.main)


if __name__ == "__main__":
    main()
