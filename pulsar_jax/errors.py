"""Failures that are the input's fault. A command reports them in one line, with no traceback."""


class InputError(ValueError):
    """Something that the user supplied cannot be used."""


class CandidateError(InputError):
    """One candidate cannot be read or scored. The others can go on."""

    def __init__(self, cause: str, path: str | None = None) -> None:
        super().__init__(cause if path is None else f"{path}: {cause}")
        self.cause = cause
