"""The paper's preprocessing: miss rates become 256 bins, and each run is dealt into three parts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from perfcast.cache.reading import miss_rates
from perfcast.errors import PerfcastError
from perfcast.forecast.settings import SeriesSettings, Split

BINS = 256
UNKNOWN = BINS  # stands for the value before a series starts, or for one that a model may not see
TRAIN, VALIDATION, TEST = range(3)
MIN_WINDOWS = 30
_FEWEST_IN_ROUND = 10


def to_bins(rates: np.ndarray) -> np.ndarray:
    floored = np.maximum(np.log10(np.asarray(rates, float) + 1e-9), -6)
    return np.minimum(BINS - 1, np.floor((floored + 6) / 6 * BINS)).astype(np.int64)


def deal(length: int, split: Split) -> np.ndarray:
    """Each window's part. Every round is a training, a validation and a test chunk, so all phases are in each."""
    parts = np.full(length, TRAIN)
    for own in np.array_split(parts, max(1, min(split.rounds, length // _FEWEST_IN_ROUND))):
        test, validation = (max(1, round(len(own) * share)) for share in (split.test, split.validation))
        own[max(1, len(own) - test - validation) :], own[-test:] = VALIDATION, TEST
    return parts


@dataclass(frozen=True)
class Series:
    name: str
    bins: np.ndarray
    parts: np.ndarray

    @classmethod
    def from_rates(cls, name: str, rates: np.ndarray, split: Split) -> "Series":
        if len(rates) < MIN_WINDOWS:
            raise PerfcastError(
                f"{name} has {len(rates)} whole windows, and splitting it needs {MIN_WINDOWS}:"
                " trace a longer run, or use a smaller window"
            )
        return cls(name, to_bins(rates), deal(len(rates), split))

    def earlier(self, lag: int, last_visible: int = TEST) -> np.ndarray:
        """The bin `lag` windows before each window, or UNKNOWN where that is in a part after `last_visible`."""
        visible = np.where(self.parts <= last_visible, self.bins, UNKNOWN)
        return np.concatenate([np.full(lag, UNKNOWN), visible])[: len(visible)]


def from_miss_tables(tables: Mapping[str, Path], which: SeriesSettings, split: Split) -> list[Series]:
    return [
        Series.from_rates(name, miss_rates(path, **which.model_dump()).to_numpy(), split)
        for name, path in tables.items()
    ]
