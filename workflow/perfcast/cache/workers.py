"""Threads that each take one batch through all its steps, so that its data stays in one core's cache."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Self

from perfcast.system.machine import usable_cpus

MAX_WORKERS = 8  # past this, the traced program or the busiest cache is the limit
WAITING_BATCHES = 2
# A job is a generator. Before a step that must see the batches in order, it yields; so it does after, if more follows.
IN_ORDER, ANY_ORDER = True, False
type Job[Scratch] = Callable[[Scratch], Iterator[bool]]


@cache
def worker_count() -> int:
    """One more than the CPUs, so that none idles while a thread waits for its turn."""
    return min(usable_cpus() + (usable_cpus() > 1), MAX_WORKERS)


def batches_held() -> int:
    """A batch must last until this many more have been taken."""
    return worker_count() + WAITING_BATCHES


class Workers[Scratch]:
    """All jobs have the same number of ordered steps. Each waits for the same step of the job before."""

    def __init__(self, ordered_steps: int, new_scratch: Callable[[], Scratch]) -> None:
        self._ordered_steps, self._new_scratch = ordered_steps, new_scratch
        self._threads, self._local = ThreadPoolExecutor(worker_count()), threading.local()
        self._running: deque[Future[None]] = deque()
        self._latest: Sequence[threading.Lock] = [threading.Lock() for _ in range(ordered_steps)]
        self._has_failed = False

    def submit(self, job: Job[Scratch]) -> None:
        earlier, self._latest = self._latest, [threading.Lock() for _ in range(self._ordered_steps)]
        for lock in self._latest:
            lock.acquire()
        self._running.append(self._threads.submit(self._run, job, earlier, deque(self._latest)))
        if len(self._running) == batches_held():
            self._running.popleft().result()

    def wait(self) -> None:
        while self._running:
            self._running.popleft().result()

    def _run(self, job: Job[Scratch], earlier: Sequence[threading.Lock], unfinished: deque[threading.Lock]) -> None:
        try:
            if not hasattr(self._local, "scratch"):
                self._local.scratch = self._new_scratch()
            turns, has_turn = iter(earlier), False
            for is_in_order in job(self._local.scratch):
                if has_turn:
                    unfinished.popleft().release()
                if has_turn := is_in_order:
                    next(turns).acquire()
                if self._has_failed:
                    return
        except BaseException:
            self._has_failed = True
            raise
        finally:
            for lock in unfinished:
                lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self.wait()
        finally:
            self._has_failed = True
            self._threads.shutdown()
