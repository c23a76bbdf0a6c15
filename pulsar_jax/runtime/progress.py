"""Progress on standard error."""

import logging
import sys
from typing import Any

from tqdm import tqdm

_LOG_INTERVAL_S = 30

log = logging.getLogger(__name__)


class _LogLines(tqdm):
    """Progress for a log file: a plain line now and then."""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and self.n < self.total:
            log.info("%s", self)
        return False


def progress(task: str, total: int, unit: str = "candidate", initial: int = 0) -> tqdm:
    """A bar on a terminal and an occasional log line elsewhere. Both give the time remaining."""
    shared: dict[str, Any] = {"desc": task, "total": total, "unit": unit, "initial": initial, "leave": False}
    if sys.stderr.isatty():
        return tqdm(**shared, delay=0.5, dynamic_ncols=True)
    layout = "{desc}: {n_fmt} of {total_fmt} {unit}s, {remaining} remaining{postfix}"
    intervals = {
        "mininterval": _LOG_INTERVAL_S,
        "maxinterval": 10 * _LOG_INTERVAL_S,
        "delay": _LOG_INTERVAL_S,
    }
    return _LogLines(**shared, **intervals, miniters=1, bar_format=layout)
