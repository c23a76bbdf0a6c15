"""Failures that are the input's fault. A command reports them in one line, with no traceback."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user supplied cannot be used."""


class CandidateError(InputError):
    """One candidate cannot be read or scored. The others can go on."""

    def __init__(self, cause: str, path: str | None = None) -> None:
        super().__init__(cause if path is None else f"{path}: {cause}")
        self.cause = cause


def did_you_mean(given: str, choices: Iterable[str]) -> str:
    """The end of a message about a name that is not among the choices. Empty if none is close."""
    close = difflib.get_close_matches(given, list(choices), n=1)
    return f"; did you mean {close[0]}?" if close else ""
