"""What every command shares: flag parsing, logging, and a user's mistake as one line."""

import argparse
import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from absl import app
from absl.flags import argparse_flags

from pulsar_jax.errors import InputError

EXIT_FAILED = 1
EXIT_SOME_UNREAD = 3
PATH_HELP = "a file, a directory (searched recursively), or @list.txt with one path a line"
LABELS_HELP = "a label file, or a directory with pulsar/ and rfi/ folders; may be repeated"

log = logging.getLogger("pulsar_jax")


class Parser(argparse_flags.ArgumentParser):
    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(
            prog=f"pulsar-jax {command}",
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")


def run(parse: Callable[[list[str]], argparse.Namespace], main: Callable[[argparse.Namespace], int]) -> None:
    """Runs a command as an absl program."""

    def guarded(flags: argparse.Namespace) -> int:
        logging.getLogger("absl").setLevel(logging.ERROR)  # Orbax and TFDS narrate through it
        logging.getLogger().setLevel(logging.WARNING)
        log.addHandler(logging.StreamHandler(sys.stderr))
        log.setLevel(logging.INFO)
        log.propagate = False
        # Importing JAX makes so many lasting objects that scanning them takes a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        sys.unraisablehook = _report_unless_abandoned
        try:
            return main(flags)
        except KeyboardInterrupt as interrupt:
            log.error("interrupted%s", f": {interrupt}" if interrupt.args else "")
            return 128 + signal.SIGINT
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 128 + signal.SIGPIPE
        except OSError as error:
            log.error("error: %s", f"{error.filename}: {error.strerror}" if error.filename else error)
        except (InputError, FloatingPointError) as error:
            log.error("error: %s", error)
        return EXIT_FAILED

    app.run(guarded, flags_parser=lambda argv: parse(argv[1:]))


def _report_unless_abandoned(unraisable: "sys.UnraisableHookArgs") -> None:
    """When one array of a checkpoint is damaged, the reads of the others end after Orbax has given up."""
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)
