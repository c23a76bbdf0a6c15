"""How much of a path tells its candidate from the survey's others, most of which a page does not hold."""

import collections
from collections.abc import Iterable, Sequence


def unique_tails(wanted: Iterable[str], paths: Sequence[str]) -> dict[str, str]:
    """For each wanted path, its fewest last parts that end none of the other `paths`, or else all of it."""
    tails: dict[str, str] = {}
    pending = set(wanted)
    depth = 0
    while pending:
        depth += 1
        tail_of = {path: _tail(path, depth) for path in pending}
        sought = set(tail_of.values())
        paths = [path for path in paths if _tail(path, depth) in sought]
        counts = collections.Counter(_tail(path, depth) for path in paths)
        tails |= {path: tail for path, tail in tail_of.items() if counts[tail] <= 1 or tail == path}
        pending -= tails.keys()
    return tails


def _tail(path: str, depth: int) -> str:
    return "/".join(path.rsplit("/", depth)[-depth:])
