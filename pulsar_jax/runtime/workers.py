"""NumPy work spread over the cores that this job was given."""

import collections
import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from pulsar_jax.runtime import memory

Task = TypeVar("Task")
Result = TypeVar("Result")

_MAX_WORKERS = 32
_TASKS_AHEAD = 4
_SAFE_PATH = "PYTHONSAFEPATH"
_WORKER_ENVIRONMENT = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", _SAFE_PATH), "1"
)


def usable_cores() -> int:
    """The fewest that CPU affinity, a container's quota and Slurm allow."""
    import loky

    return min(loky.cpu_count(), int(os.environ.get("SLURM_CPUS_PER_TASK") or _MAX_WORKERS), _MAX_WORKERS)


def map_in_order(
    function: Callable[[Task], Result], tasks: Iterable[Task], parallel: bool
) -> Generator[Result, None, None]:
    """Like `map`. In parallel, workers start at once and stay a bounded number of tasks ahead."""
    if parallel and usable_cores() > 1:
        results = _map_in_workers(function, iter(tasks), usable_cores())
        next(results)
        return results  # type: ignore[return-value]
    return _map_here(function, tasks)


def _map_here(function: Callable[[Task], Result], tasks: Iterable[Task]) -> Generator[Result, None, None]:
    libraries = ThreadpoolController()
    for task in tasks:
        # One BLAS thread, as in a worker, gives the same bits. The caller's own work has no such limit.
        with libraries.limit(limits=1, user_api="blas"):
            result = function(task)
        yield result


def _map_in_workers(
    function: Callable[[Task], Result], tasks: Iterator[Task], workers: int
) -> Generator[Result | None, None, None]:
    """Yields None once the first tasks are under way, and then the results."""
    # Unlike multiprocessing, loky neither forks JAX's threads nor runs the user's script again.
    import loky

    with _safe_path():
        pool = loky.ProcessPoolExecutor(
            workers, initializer=_start_worker, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
        )
    pending: collections.deque[Future[Result]] = collections.deque()

    def top_up() -> None:
        for _, task in zip(range(_TASKS_AHEAD * workers - len(pending)), tasks, strict=False):
            pending.append(pool.submit(function, task))

    try:
        with _safe_path():
            top_up()
        yield None
        while pending:
            result = pending.popleft().result()
            top_up()
            yield result
    except BrokenExecutor:
        raise ChildProcessError("a worker process died: it was killed, perhaps for lack of memory") from None
    finally:
        pool.shutdown(kill_workers=bool(pending))


@contextlib.contextmanager
def _safe_path() -> Iterator[None]:
    """A pool starts helper processes too, which would otherwise import from the working directory."""
    was_set = _SAFE_PATH in os.environ
    os.environ.setdefault(_SAFE_PATH, "1")
    try:
        yield
    finally:
        if not was_set:
            del os.environ[_SAFE_PATH]


def _start_worker(parent: int) -> None:
    """The parent handles Ctrl-C, and a worker must not outlive one that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    memory.keep_small_blocks()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
