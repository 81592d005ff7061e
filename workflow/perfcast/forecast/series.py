"""The paper's preprocessing: miss rates become 256 bins, and each run is dealt into three parts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.forecast.settings import Split

BINS = 256
UNKNOWN = BINS  # stands for the value before a series starts, or for one that a model may not see
TRAIN, VALIDATION, TEST = range(3)
MIN_WINDOWS = 30
_FEWEST_IN_ROUND = 10


def _scaled(rates: np.ndarray) -> np.ndarray:
    return (np.maximum(np.log10(np.asarray(rates, float) + 1e-9), -6) + 6) / 6 * BINS


def to_bins(rates: np.ndarray) -> np.ndarray:
    return np.minimum(BINS - 1, np.floor(_scaled(rates))).astype(np.int64)


def to_levels(rates: np.ndarray) -> np.ndarray:
    """On the scale of bins but not rounded: the middle of bin b is b."""
    return _scaled(rates) - 0.5


def bin_rates(edges: np.ndarray) -> np.ndarray:
    """The miss rate at each place on the scale of bins: bin b runs from b to b + 1. Bin 0 reaches down to 0."""
    return np.where(edges <= 0, 0, 10 ** (np.asarray(edges) / BINS * 6 - 6) - 1e-9 * (edges < BINS))


def deal(length: int, split: Split) -> np.ndarray:
    """Each window's part. Every round is a training, a validation and a test chunk, so all phases are in each."""
    parts = np.full(length, TRAIN)
    for in_round in np.array_split(parts, max(1, min(split.rounds, length // _FEWEST_IN_ROUND))):
        test, validation = (max(1, round(len(in_round) * share)) for share in (split.test, split.validation))
        in_round[max(1, len(in_round) - test - validation) :], in_round[-test:] = VALIDATION, TEST
    return parts


def deal_in_order(length: int, split: Split) -> np.ndarray:
    """The chronological split. The forecaster and what is scored with it must share it, or the future leaks."""
    return deal(length, split.model_copy(update={"rounds": 1}))


class Context(NamedTuple):
    """What else is known of each window, as [window, column], on the scale of bins. Either part may have no column."""

    misses: np.ndarray  # of other caches
    code: np.ndarray  # which code ran

    @classmethod
    def none(cls, windows: int) -> Context:
        return cls(np.zeros((windows, 0)), np.zeros((windows, 0)))

    def at(self, windows: slice | np.ndarray) -> Context:
        return Context(self.misses[windows], self.code[windows])


@dataclass(frozen=True)
class Series:
    name: str
    bins: np.ndarray
    parts: np.ndarray
    offsets: np.ndarray | float = 0.0  # of each window's level from the middle of its bin
    context: Context | None = None  # which only the mixer reads
    times: pd.Index | None = None  # of each window, for the tables that are written. No model reads them

    @classmethod
    def from_rates(
        cls, name: str, rates: np.ndarray, split: Split, times: pd.Index | None = None, context: Context | None = None
    ) -> Series:
        if len(rates) < MIN_WINDOWS:
            raise PerfcastError(
                f"{name} has {len(rates)} whole windows, and splitting it needs {MIN_WINDOWS}:"
                " trace a longer run, or trace with a smaller --window (config: cache.window)"
            )
        return cls(name, to_bins(rates), deal(len(rates), split), to_levels(rates) - to_bins(rates), context, times)

    def earlier(self, lag: int, last_visible: int = TEST, as_levels: bool = False) -> np.ndarray:
        """The bin `lag` windows before each window, or UNKNOWN where that is in a part after `last_visible`."""
        visible = np.where(self.parts <= last_visible, self.bins + self.offsets if as_levels else self.bins, UNKNOWN)
        return np.concatenate([np.full(lag, UNKNOWN), visible])[: len(visible)]


def total_windows(all_series: Iterable[Series]) -> int:
    return sum(len(series.bins) for series in all_series)
