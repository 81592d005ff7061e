"""A progress line on standard error: redrawn on a terminal, occasional in a log, absent on short work."""

import sys
import time
from typing import Self


class Progress:
    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._interval = 0.5 if self._terminal else 10.0
        self._started = self._shown = time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def show(self, text: str) -> None:
        if time.monotonic() - self._shown >= self._interval:
            self._shown = time.monotonic()
            print(f"\r{text}\033[K" if self._terminal else f"{text}\n", end="", file=sys.stderr, flush=True)

    def count(self, done: int, unit: str) -> None:
        self.show(f"{done:,} {unit}, {done / 1e6 / self.seconds:,.1f} M/s")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._terminal and self._shown != self._started:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
