"""Load a saved forecaster, and forecast a whole series or one window at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from perfcast.errors import PerfcastError
from perfcast.forecast import network_files
from perfcast.forecast.evidence import LOOKED_BACK_AT, Reader
from perfcast.forecast.networks.mixer import Mixer, Mixture
from perfcast.forecast.networks.network import State
from perfcast.forecast.series import BINS, UNKNOWN, Context, bin_rates, to_levels
from perfcast.forecast.settings import MixerSettings

_STRETCH = 2048
_BISECTIONS = 8  # 2^8 bins


def quantile_bins(mixture: Mixture, shares: Sequence[float]) -> np.ndarray:
    """The first bins at which the cumulative probability reaches each share, as [..., share]."""
    wide = Mixture(*(part[..., None, :] for part in mixture))
    found = torch.zeros(*mixture.centres.shape[:-1], len(shares))
    for step in 2 ** np.arange(_BISECTIONS)[::-1]:
        found += int(step) * (wide.up_to(found + int(step) - 1) < torch.tensor(shares))
    return found.long().numpy()


class Stream:
    """Reads one series as it arrives, in constant memory, and forecasts from what it has read."""

    def __init__(self, network: Mixer, context: Context | None = None) -> None:
        """A `context` must have a row for each window that will be read."""
        self._network, self._context = network, context
        before_start = context.at(slice(1)) if context else Context.none(1)
        self._reader = Reader(network.picks, before_start)
        self._columns: dict[str, torch.Tensor] = {}
        self._state: State | None = None
        self.windows = 0
        self._advance(np.array([UNKNOWN]), before_start)

    @torch.no_grad()
    def _advance(self, levels: np.ndarray, context: Context) -> None:
        new = {name: torch.as_tensor(values) for name, values in self._reader.read(levels, context).items()}
        for name in LOOKED_BACK_AT:
            new[name] = torch.cat(
                [self._columns.get(name, new[name][:0])[-2 * self._network.picks.max_lag :], new[name]]
            )
        self._columns, self._rows = new, torch.arange(-len(levels), 0)
        summary, self._state = self._network.summarise(new, self._rows[None], self._state)
        self._summary = summary[0]

    def stretches(self, levels: np.ndarray) -> Iterator[np.ndarray]:
        """Read levels a stretch at a time. After each, `mixture` forecasts from these numbers of windows read."""
        if self._context and self.windows + len(levels) > len(self._context.misses):
            raise PerfcastError(f"the context ends after {len(self._context.misses):,} windows: stream without it")
        for first in range(0, len(levels), _STRETCH):
            stretch = levels[first : first + _STRETCH]
            windows = slice(self.windows, self.windows + len(stretch))
            self._advance(stretch, self._context.at(windows) if self._context else Context.none(len(stretch)))
            self.windows += len(stretch)
            yield np.arange(self.windows - len(stretch), self.windows) + 1

    @torch.no_grad()
    def mixture(self, horizons: ArrayLike, places: ArrayLike | slice = slice(-1, None)) -> Mixture:
        """Forecasts from places in the last stretch, by default its end. Horizon 1 is the next window."""
        chosen, horizon = torch.broadcast_tensors(torch.arange(len(self._rows))[places], torch.as_tensor(horizons))  # type: ignore[index]
        return self._network.mixture(self._columns, self._rows[chosen], self._summary[chosen], horizon)

    def resemblances(self) -> tuple[np.ndarray, np.ndarray]:
        """For each place in the last stretch, the lags of the windows that the next may resemble, and their weights."""
        lags = self._columns["lags"].long()
        weights = self.mixture(1, slice(None)).log_weights[:, : lags.shape[1]].softmax(-1)
        return lags.numpy(), weights.numpy()

    def update(self, rates: ArrayLike) -> Stream:
        """Read the next miss rate, or several."""
        for _ in self.stretches(_checked_levels(rates)):
            pass
        return self

    def distribution(self, horizon: int = 1) -> pd.DataFrame:
        """The probability of each of the 256 bins, with the miss rates that it spans."""
        bins = np.arange(BINS)
        cumulative = (
            self.mixture(_horizons(self._network, horizon)[-1]).up_to(torch.as_tensor(bins)).numpy().astype(float)
        )
        spans = {"low": bin_rates(bins), "high": bin_rates(bins + 1)}
        return pd.DataFrame(
            {"bin": bins, **spans, "probability": np.diff(np.maximum.accumulate(cumulative), prepend=0)}
        )

    def forecast(self, horizon: int | None = None, level: float = 0.9) -> pd.DataFrame:
        """The median miss rate and an interval, for each window up to `horizon` ahead."""
        horizons = _horizons(self._network, horizon)
        return _intervals(self.mixture(horizons), self.windows, horizons, level)


def _horizons(network: Mixer, furthest: int | None) -> np.ndarray:
    if furthest is not None and not 1 <= furthest <= network.horizon:
        raise PerfcastError(f"this model forecasts from 1 to {network.horizon} windows ahead")
    return np.arange(1, (furthest or network.horizon) + 1)


def _checked_levels(rates: ArrayLike) -> np.ndarray:
    values = np.asarray(rates, float).ravel()
    if len(wrong := np.flatnonzero(~((values >= 0) & (values <= 1)))):
        raise PerfcastError(f"miss rate {values[wrong[0]]}, at position {wrong[0]}, is not within [0, 1]")
    return to_levels(values)


def _intervals(mixture: Mixture, windows_read: ArrayLike, horizons: ArrayLike, level: float) -> pd.DataFrame:
    if not 0 < level < 1:
        raise PerfcastError(f"level {level} is not between 0 and 1")
    low, median, high = quantile_bins(mixture, [(1 - level) / 2, 0.5, (1 + level) / 2]).T
    rates = {"median": bin_rates(median + 0.5), "low": bin_rates(low), "high": bin_rates(high + 1)}
    return pd.DataFrame({"window": np.add(windows_read, horizons) - 1, "horizon": horizons, **rates})


class Forecaster:
    def __init__(self, network: Mixer) -> None:
        self._network, self.horizon, self.has_context = network, network.horizon, network.has_context

    @classmethod
    def load(cls, folder: str | Path) -> Forecaster:
        """From a forecaster folder, or the folder that holds one."""
        inner = Path(folder) / "forecaster"
        folder = inner if inner.is_dir() else Path(folder)
        network = network_files.load(folder, "mixer", MixerSettings)
        if not isinstance(network, Mixer):
            raise PerfcastError(
                f"{folder} holds no forecaster: name a folder that forecast wrote with the mixer among its models"
            )
        return cls(network)

    def stream(self, history: ArrayLike = (), context: Context | None = None) -> Stream:
        """A forecaster that was trained without a context ignores one."""
        return Stream(self._network, context if self.has_context else None).update(history)

    def forecast_all(
        self, rates: ArrayLike, horizon: int | None = None, level: float = 0.9, context: Context | None = None
    ) -> pd.DataFrame:
        """What `Stream.forecast` would have said after each window of a series."""
        stream = self.stream((), context)
        frames = [
            _intervals(stream.mixture(ahead, slice(None)), read, ahead, level)
            for read in stream.stretches(_checked_levels(rates))
            for ahead in _horizons(self._network, horizon)
        ]
        return pd.concat(frames).sort_values(["window", "horizon"], ignore_index=True)
