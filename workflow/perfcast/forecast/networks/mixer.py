"""perfcast's own forecaster: a mixture of what followed like moments before, and of guesses near the last value.

Each of the match model's candidates puts a discretised logistic on the value that followed it. A small network
gives each its weight, width and shift, from how well that lag has matched lately and from a GRU's reading of
the series. Nothing in it names a trace, and its weights stay frozen as it reads.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from perfcast.forecast.matching import DISTANCES, Matcher
from perfcast.forecast.networks.network import UNSCORED, Columns, Network, State
from perfcast.forecast.series import BINS, UNKNOWN, Series
from perfcast.forecast.settings import MixerSettings
from perfcast.system.progress import Progress

_FREE = 6  # components that follow no candidate
_STEP_SCALES = (1.0, 8.0)
_CANDIDATE_FEATURES = 2 * DISTANCES + 9
_NOT_CHOSEN = -1e4
_STRETCH = 2**14  # windows matched at a time, which bounds the memory for their single-precision distances


class Mixture(NamedTuple):
    """Logistics, as [..., component], and a last weight for the uniform distribution."""

    log_weights: Tensor
    centres: Tensor
    inverse_scales: Tensor

    def log_probability(self, bins: Tensor) -> Tensor:
        """The end bins take the tails."""
        bins = bins[..., None]
        above = torch.where(bins == BINS - 1, 1e3, (bins + 0.5 - self.centres) * self.inverse_scales)
        below = torch.where(bins == 0, -1e3, (bins - 0.5 - self.centres) * self.inverse_scales)
        weights = self.log_weights.exp()
        masses = torch.sigmoid(above) - torch.sigmoid(below)
        return torch.log((weights[..., :-1] * masses).sum(-1) + weights[..., -1] / BINS + 1e-12)

    def up_to(self, bins: Tensor) -> Tensor:
        """The probability of each bin or a lower one."""
        weights, edges = self.log_weights.exp(), bins + 0.5
        below = torch.sigmoid((edges[..., None] - self.centres) * self.inverse_scales)
        total = (weights[..., :-1] * below).sum(-1) + weights[..., -1] * (bins + 1) / BINS
        return torch.where(bins >= BINS - 1, 1, torch.where(bins < 0, 0, total.clamp(max=1)))


def _squashed(gaps: Tensor) -> Tensor:
    return torch.asinh(gaps / 2) / 2


class Reader:
    """Turns a series, a stretch at a time, into the mixer's columns."""

    def __init__(self, series_count: int) -> None:
        self._matcher = Matcher(series_count)
        self._last = np.full((1, series_count), BINS / 2, np.float32)

    def read(self, previous: np.ndarray) -> dict[str, np.ndarray]:
        """previous[t] is the window before t: the series' own level, then those of any other series."""
        known = np.vstack([self._last, previous]).astype(np.float32)
        latest = np.maximum.accumulate(np.where(known != UNKNOWN, np.arange(len(known))[:, None], 0))
        known = np.take_along_axis(known, latest, axis=0)  # an unknown window repeats the one before
        self._last = known[-1:]
        lags, distances = self._matcher.read(previous)
        return {
            "previous": previous[:, 0].astype(np.float32),
            "last": known[1:],
            "steps": np.diff(known, axis=0),
            "lags": lags,
            "distances": np.log(distances + 0.1).astype(np.float16),
        }


class Mixer(Network):
    run_up = 64  # its long memory is the match model's, which has read the whole series

    def __init__(self, settings: MixerSettings, traces: int) -> None:
        super().__init__(settings, traces)
        self.horizon, self.series_count = settings.horizon, settings.series_count
        width, narrow = settings.width, settings.width // 2
        self.read = nn.Linear(self.series_count * (1 + 2 * len(_STEP_SCALES)) + DISTANCES + 1, width)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.dropout = nn.Dropout(settings.dropout)
        self.context = nn.Sequential(nn.Linear(width + 2, width), nn.ReLU())
        self.free = nn.Linear(width, 3 * _FREE + 1)
        self.query = nn.Linear(width, narrow)
        self.candidate = nn.Linear(_CANDIDATE_FEATURES, narrow)
        self.first_look = nn.Linear(narrow, 1)
        self.consensus = nn.Linear(3, narrow, bias=False)
        self.verdict = nn.Sequential(nn.Linear(narrow, narrow), nn.ReLU(), nn.Linear(narrow, 4))

    def inputs(self, series: Series, trace: int, last_visible: int) -> dict[str, np.ndarray]:
        levels = [channel.earlier(1, last_visible, as_levels=True) for channel in (series, *series.others)]
        stretches = np.split(np.stack(levels, axis=1), range(_STRETCH, len(series.bins), _STRETCH))
        reader, pieces = Reader(self.series_count), []
        with Progress() as progress:
            for stretch in stretches:
                pieces.append(reader.read(stretch))
                progress.show(f"mixer: {len(pieces)} of {len(stretches)} stretches of {series.name} matched")
        return {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in list(pieces[0])}

    def summarise(self, columns: Columns, rows: Tensor, state: State | None) -> tuple[Tensor, State]:
        """The GRU's reading of all that came before each row."""
        steps = columns["steps"][rows]
        features = [
            columns["last"][rows] / 64 - 2,
            *(_squashed(steps / scale) for scale in _STEP_SCALES),
            *(_squashed(steps.abs() / scale) for scale in _STEP_SCALES),
            columns["distances"][rows].amin(dim=-2).float() / 2,
            (columns["previous"][rows] == UNKNOWN)[..., None],
        ]
        hidden, carried = self.gru(torch.relu(self.read(torch.cat(features, dim=-1))), state[0] if state else None)
        return self.dropout(hidden), [carried]

    def mixture(self, columns: Columns, rows: Tensor, summary: Tensor, horizon: Tensor) -> Mixture:
        """The forecast, from before each row, of the window `horizon` - 1 after it."""
        ahead, last = horizon[..., None], columns["last"][rows][..., :1]
        context = self.context(torch.cat([summary, ahead.log() / 2, 1 / ahead], dim=-1))

        lags = columns["lags"][rows].long()
        periods = (ahead + lags - 1) // lags.clamp(min=1) * lags  # a lag shorter than the horizon is repeated
        follower = columns["previous"][rows[..., None] - (periods - ahead).clamp(min=0)].float()
        is_missing = (lags == 0) | (follower == UNKNOWN)
        follower = torch.where(is_missing, last, follower)
        offset = last - columns["last"][:, 0][rows[..., None] - lags]
        distances = columns["distances"][rows].float()
        gaps = torch.stack([follower - last, offset, follower + offset - last], dim=-1)
        lag_features = torch.stack([lags.clamp(min=1).log() / 4 - 1, 1 / lags.clamp(min=1), periods > lags], dim=-1)
        features = [
            distances / 2,
            distances - distances.amin(-2, keepdim=True),
            _squashed(gaps),
            _squashed(gaps.abs()),
            lag_features,
        ]
        hidden = self.candidate(torch.cat(features, dim=-1)) + self.query(context)[..., None, :]

        # A second look, at how far each candidate is from what the likely ones agree on.
        attention = self.first_look(torch.relu(hidden))[..., 0].masked_fill(is_missing, _NOT_CHOSEN).softmax(-1)
        apart = follower - (attention * follower).sum(-1, keepdim=True)
        spread = (attention * apart.abs()).sum(-1, keepdim=True).expand_as(apart)
        hidden = hidden + self.consensus(_squashed(torch.stack([apart, apart.abs(), spread], dim=-1)))
        weight, follows, shrinks, log_scale = self.verdict(torch.relu(hidden)).unbind(-1)
        centres = follower + torch.sigmoid(follows) * offset - torch.sigmoid(shrinks - 1) * apart

        free = self.free(context)
        free_weight, free_shift, free_scale = free[..., :-1].chunk(3, dim=-1)
        sizes = torch.linspace(-1, 3, _FREE, device=free.device)
        weights = [
            (weight + attention.clamp(min=1e-20).log()).masked_fill(is_missing, _NOT_CHOSEN),
            free_weight - 2,
            free[..., -1:] - 6,
        ]
        return Mixture(
            torch.cat(weights, dim=-1).log_softmax(-1),
            torch.cat([centres, last + free_shift * sizes.exp()], dim=-1),
            torch.cat([log_scale, free_scale + sizes], dim=-1).clamp(-4, 5).neg().exp(),
        )

    def log_likelihoods(self, columns: Columns, rows: Tensor, state: State | None) -> tuple[Tensor, Tensor, State]:
        # A third of the rows are for the next window, and the rest log-uniform. Validation always draws the same.
        draw = torch.rand(rows.shape, device=rows.device) if self.training else rows * (math.sqrt(5) - 1) / 2 % 1
        horizon = ((self.horizon + 1) ** (1.5 * draw - 0.5).clamp(min=0)).long().clamp(1, self.horizon)
        later = (rows + horizon - 1).clamp(max=len(columns["target"]) - 1)
        target = torch.where(columns["series"][later] == columns["series"][rows], columns["target"][later], UNSCORED)
        summary, state = self.summarise(columns, rows, state)
        is_scored = target != UNSCORED
        scores = summary.new_zeros(rows.shape)
        mixture = self.mixture(columns, rows[is_scored], summary[is_scored], horizon[is_scored])
        return scores.masked_scatter(is_scored, mixture.log_probability(target[is_scored])), is_scored, state
