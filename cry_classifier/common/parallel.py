"""Ordered parallel work whose results do not depend on the number of workers."""

import os
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

# Below this, starting interpreters costs more than the GIL does.
MIN_ITEMS_FOR_PROCESSES = 400

_blas_lock = threading.Lock()
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def core_count() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(
    work: Callable[[T], R], items: Sequence[T], jobs: int | None, threads_only: bool = False
) -> Iterator[R]:
    """Yield `work(item)` in order, on `jobs` cores (all of them for None).

    `threads_only` is for work that releases the GIL, and shares something large.
    """
    jobs = min(jobs or core_count(), len(items))
    if jobs <= 1 or threads_only or len(items) < MIN_ITEMS_FOR_PROCESSES:
        results = map_in_threads(work, items, jobs, ahead=len(items))
    else:
        results = _map_in_processes(work, items, jobs)
    with closing(results):
        for _ in items:
            # The limit is process-wide, so it must not be held while the caller's code runs.
            with one_blas_thread():
                result = next(results)
            yield result
        next(results, None)  # Lets the workers shut down.


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Inside this block BLAS has one thread: the cores are taken, and sums keep one order."""
    with ExitStack() as held:
        # Were a second thread to set the limit too, it would "restore" the first one's.
        if _blas_lock.acquire(blocking=False):
            held.callback(_blas_lock.release)
            held.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        yield


def map_in_threads(
    work: Callable[[T], R], items: Iterable[T], threads: int, ahead: int | None = None
) -> Generator[R, None, None]:
    """Yield `work(item)` in order, taking at most `ahead` items (by default, few) in advance."""
    if threads <= 1:
        yield from map(work, items)
        return
    abandoned, pending = threading.Event(), deque[Future[R]]()
    pool = ThreadPoolExecutor(threads, initializer=abandon_when, initargs=(abandoned,))
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > (ahead or threads):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def abandon_when(event: threading.Event) -> None:
    """Have this thread's long work stop once `event` is set."""
    _abandoned.set(event)


def stop_if_abandoned() -> None:
    """Long work calls this often, so that Ctrl-C need not wait for a worker thread to finish."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise CancelledError


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _map_in_processes(
    work: Callable[[T], R], items: Sequence[T], jobs: int
) -> Generator[R, None, None]:
    # Loky starts fresh interpreters on every system, and needs no __main__ guard in the caller.
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1, initializer=_exit_with_parent):
        pool = Parallel(jobs, return_as="generator", max_nbytes=None)
    results = pool(delayed(work)(item) for item in items)
    try:
        for result in results:  # noqa: UP028  (`yield from` would close it, outside the filter)
            yield result
    finally:
        # A caller may stop early, as `cry detect | head` does.
        with warnings.catch_warnings(action="ignore"):
            results.close()


def _exit_with_parent() -> None:
    """Keep a worker from outliving a killed parent and writing into the rerun's folders."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
