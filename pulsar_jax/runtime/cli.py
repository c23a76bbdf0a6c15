"""What every command shares: flag parsing, logging, and a user's mistake as one line."""

import argparse
import atexit
import contextlib
import gc
import logging
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from absl import app
from absl.flags import argparse_flags

from pulsar_jax.errors import InputError, did_you_mean
from pulsar_jax.runtime import memory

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

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        return super().parse_args(self._respelled(args), namespace)

    def parse_intermixed_args(self, args: Any = None, namespace: Any = None) -> Any:
        return super().parse_intermixed_args(self._respelled(args), namespace)

    def error(self, message: str) -> NoReturn:
        wrong_choice = re.search(r"invalid choice: '?(.*?)'? \(choose from (.*)\)", message)
        if wrong_choice:
            message += did_you_mean(wrong_choice[1], wrong_choice[2].replace("'", "").split(", "))
        self.exit(2, f"error: {message} (see {self.prog} --help)\n")

    def _respelled(self, arguments: list[str]) -> list[str]:
        """Flags as this parser declares them, with `~` expanded. What follows `--` is left alone."""
        end = arguments.index("--") if "--" in arguments else len(arguments)
        return [*map(self._respelled_argument, arguments[:end]), *arguments[end:]]

    def _respelled_argument(self, argument: str) -> str:
        if not argument.startswith("-"):
            return _with_home(argument)
        flag, equals, value = argument.partition("=")
        declared = self._option_string_actions
        if flag == "-o":
            flag = "--output"
        elif flag.startswith("--") and flag not in declared:
            flag = "--" + flag[2:].replace("-", "_")
            suggestion = "" if flag in declared else did_you_mean(flag, self._own_flags())
            if suggestion:
                self.error(f"there is no flag {argument.partition('=')[0]}{suggestion}")
        return flag + equals + _with_home(value)

    def _own_flags(self) -> list[str]:
        shown = [action for action in self._actions if action.help != argparse.SUPPRESS]
        return [flag for action in shown for flag in action.option_strings]


def _with_home(path: str) -> str:
    """A shell leaves the `~` in `--output=~/a` and in `@~/list.txt`."""
    if os.path.lexists(path):
        return path
    return "@" + _with_home(path[1:]) if path.startswith("@") else os.path.expanduser(path)


class _Terminated(KeyboardInterrupt):
    """A scheduler's SIGTERM, which unwinds a command as Ctrl-C does, so that nothing half made is left."""


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


def run(parse: Callable[[list[str]], argparse.Namespace], main: Callable[[argparse.Namespace], int]) -> None:
    """Runs a command as an absl program, which has its process to itself."""

    def program(flags: argparse.Namespace) -> int:
        logging.getLogger("absl").setLevel(logging.ERROR)  # Orbax and TFDS narrate through it
        logging.getLogger().setLevel(logging.WARNING)
        # Importing JAX makes so many lasting objects that scanning them takes a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        memory.keep_small_blocks()
        signal.signal(signal.SIGTERM, _terminate)
        return execute(main, flags)

    app.run(program, flags_parser=lambda argv: parse(argv[1:]))


def execute(main: Callable[[argparse.Namespace], int], flags: argparse.Namespace) -> int:
    """Gives a command's exit status."""
    with _logging_to_stderr():
        try:
            return main(flags)
        except KeyboardInterrupt as interrupt:
            log.error("interrupted%s", f": {interrupt}" if interrupt.args else "")
            return 128 + (signal.SIGTERM if isinstance(interrupt, _Terminated) else signal.SIGINT)
        except BrokenPipeError:  # as after `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 128 + signal.SIGPIPE
        except OSError as error:
            log.error("error: %s", f"{error.filename}: {error.strerror}" if error.filename else error)
        except (InputError, FloatingPointError) as error:
            log.error("error: %s", error)
        return EXIT_FAILED


@contextlib.contextmanager
def _logging_to_stderr() -> Iterator[None]:
    handler = logging.StreamHandler(sys.stderr)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True
