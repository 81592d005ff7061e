"""perfcast's own forecaster: a mixture of what followed like moments before, and of linear predictions.

Each of the match model's candidates puts a discretised logistic on the value that followed it. A small network gives
each its weight, width and shift, from how well that lag has matched lately and from a GRU's reading of the series. A
few more logistics lie near the last value, or near what the regressions predict. Nothing in it names a trace. Its
weights stay frozen as it reads, while the match model and the regressions go on learning.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from perfcast.forecast import mixer_version_1
from perfcast.forecast.evidence import REGRESSIONS, Reader
from perfcast.forecast.matching import DISTANCES, JOINT, Picks
from perfcast.forecast.networks.network import UNSCORED, Columns, Network, State, end_to_end
from perfcast.forecast.regression import FINDINGS, LAST_ERROR, PREDICTION, RECENT_ERROR, UNCERTAINTY, USUAL_ERROR
from perfcast.forecast.series import BINS, UNKNOWN, Context, Series
from perfcast.forecast.settings import MixerSettings
from perfcast.system.progress import Progress

_PICKS = Picks(recent=6, closest=(1, 2, 2, 2, 2, 1, 2, 3, 2, 2, 3, 2, 6), max_lag=8192)
_FREE = 6  # components that follow no candidate
_STEP_SCALES = (1.0, 8.0)
_WINDOW_FEATURES = 2 + 2 * len(_STEP_SCALES) + DISTANCES + REGRESSIONS * FINDINGS
_GAPS = 7
_AGREEING_WITHIN = (0.5, 3.0)  # bins
_CANDIDATE_FEATURES = 2 * DISTANCES + 2 + 2 * _GAPS + 3 + len(_AGREEING_WITHIN)
_NOT_CHOSEN = -1e4
_STRETCH = 2**12  # windows matched at a time, which bounds the memory for their single-precision distances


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


class _Candidates(NamedTuple):
    """Each is [..., candidate]."""

    follower: Tensor  # the level that followed the candidate
    is_missing: Tensor
    corrections: Tensor  # [..., candidate, correction], of which a share is added to the follower
    features: Tensor  # [..., candidate, feature]


def _agreement(follower: Tensor, is_missing: Tensor) -> Tensor:
    """For each candidate, a logarithm of how many were followed by nearly the same level."""
    apart = (follower[..., None] - follower.masked_fill(is_missing, math.inf)[..., None, :]).abs_()
    counts = [torch.lt(apart, bins, out=torch.empty_like(apart)).sum(-1) for bins in _AGREEING_WITHIN]
    return torch.stack(counts, dim=-1).log1p() / 2


def _candidates(columns: Columns, rows: Tensor, ahead: Tensor) -> _Candidates:
    levels, predicted, now, lags = columns["last"], columns["predicted"], rows[..., None], columns["lags"][rows].long()
    last, distances = levels[now], columns["distances"][rows].float()
    periods = (ahead + lags - 1) // lags.clamp(min=1) * lags  # a lag shorter than the horizon is repeated
    then = now - (periods - ahead).clamp(min=0)
    is_missing = (lags == 0) | (columns["previous"][then] == UNKNOWN)
    follower = torch.where(is_missing, last, levels[then])
    corrections = [
        last - levels[now - lags],
        predicted[now] - predicted[now - lags],
        # The best lag is seldom a whole number of windows, and then the truth lies between two followers.
        levels[torch.minimum(then + 1, now)] - follower,
        levels[then - lags.sign()] - follower,
    ]
    gaps = [follower - last, follower + corrections[0] - last, follower - predicted[now], *corrections]
    squashed = _squashed(torch.stack(gaps, dim=-1))
    features = [
        distances[..., :DISTANCES] / 2,
        distances[..., :DISTANCES] - columns["closest"][now],
        distances[..., DISTANCES:] - distances[..., JOINT, None],
        squashed,
        squashed.abs(),
        torch.stack([lags.clamp(min=1).log() / 4 - 1, 1 / lags.clamp(min=1), periods > lags], dim=-1),
        _agreement(follower, is_missing),
    ]
    return _Candidates(follower, is_missing, torch.stack(corrections, dim=-1), torch.cat(features, dim=-1))


class Mixer(Network):
    run_up = 64  # its long memory is the match model's, which has read the whole series

    def __init__(self, settings: MixerSettings, traces: int) -> None:
        super().__init__(settings, traces)
        self.horizon, self.has_context, self.picks = settings.horizon, settings.has_context, _PICKS
        width = candidate_width = settings.width
        if settings.version == 1:
            self.picks, candidate_width = mixer_version_1.picks(settings), width // 2
            self.register_load_state_dict_pre_hook(mixer_version_1.widen)
        self.read = nn.Linear(_WINDOW_FEATURES, width)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.skip = nn.Parameter(torch.ones(width))
        self.dropout = nn.Dropout(settings.dropout)
        self.context = nn.Sequential(nn.Linear(width + 2, width), nn.ReLU())
        self.query = nn.Linear(width, candidate_width)
        self.candidate = nn.Linear(_CANDIDATE_FEATURES, candidate_width)
        self.first_look = nn.Linear(candidate_width, 1)
        self.consensus = nn.Linear(3, candidate_width, bias=False)
        self.verdict = nn.Sequential(
            nn.Linear(candidate_width, candidate_width), nn.ReLU(), nn.Linear(candidate_width, 7)
        )
        self.pool = nn.Linear(candidate_width, width)
        self.free = nn.Linear(width, 3 * _FREE + 1)
        self.blend = nn.Linear(width, _FREE * (REGRESSIONS + 1))

    def inputs(self, series: Series, trace: int, last_visible: int) -> dict[str, np.ndarray]:
        count, previous = len(series.bins), series.earlier(1, last_visible, as_levels=True)
        context = series.context or Context.none(count)
        reader = Reader(self.picks, context)

        def pieces(progress: Progress) -> Iterator[dict[str, np.ndarray]]:
            for rows in np.split(np.arange(count), range(_STRETCH, count, _STRETCH)):
                yield reader.read(previous[rows], context.at(rows - 1))
                progress.show(f"mixer: {rows[-1] + 1:,} of {count:,} windows of {series.name} matched")

        with Progress() as progress:
            return end_to_end(pieces(progress), count)

    def summarise(self, columns: Columns, rows: Tensor, state: State | None) -> tuple[Tensor, State]:
        """The GRU's reading of all that came before each row."""
        steps, regressions = columns["steps"][rows][..., None], columns["regressions"][rows]
        features = [
            columns["last"][rows][..., None] / 64 - 2,
            *(_squashed(steps / scale) for scale in _STEP_SCALES),
            *(_squashed(steps.abs() / scale) for scale in _STEP_SCALES),
            columns["closest"][rows].float() / 2,
            (columns["previous"][rows] == UNKNOWN)[..., None],
            *(_squashed(regressions[..., finding]) for finding in (PREDICTION, LAST_ERROR)),
            *((regressions[..., finding] + 0.05).log() / 2 for finding in (RECENT_ERROR, USUAL_ERROR)),
            (regressions[..., UNCERTAINTY] + 0.01).log() / 4,
        ]
        read = torch.relu(self.read(torch.cat(features, dim=-1)))
        hidden, carried = self.gru(read, state[0] if state else None)
        return self.dropout(hidden + self.skip * read), [carried]

    def mixture(self, columns: Columns, rows: Tensor, summary: Tensor, horizon: Tensor) -> Mixture:
        """The forecast, from before each row, of the window `horizon` - 1 after it."""
        ahead = horizon[..., None]
        situation = self.context(torch.cat([summary, ahead.log() / 2, 1 / ahead], dim=-1))
        follower, is_missing, corrections, features = _candidates(columns, rows, ahead)
        hidden = self.candidate(features) + self.query(situation)[..., None, :]

        # A second look, at how far each candidate is from what the likely ones agree on.
        seen = torch.relu(hidden)
        attention = self.first_look(seen)[..., 0].masked_fill(is_missing, _NOT_CHOSEN).softmax(-1)
        apart = follower - (attention * follower).sum(-1, keepdim=True)
        spread = (attention * apart.abs()).sum(-1, keepdim=True).expand_as(apart)
        hidden = hidden + self.consensus(_squashed(torch.stack([apart, apart.abs(), spread], dim=-1)))
        weight, log_scale, shares = self.verdict(torch.relu(hidden)).split([1, 1, 5], dim=-1)
        moves = torch.cat([-apart[..., None], corrections], dim=-1)
        centres = follower + (torch.sigmoid(shares - shares.new_tensor([1, 1, 1, 3, 3])) * moves).sum(-1)

        situation = situation + self.pool((attention[..., None] * seen).sum(-2))
        free = self.free(situation)
        free_weight, free_shift, free_scale = free[..., :-1].chunk(3, dim=-1)
        sizes = torch.linspace(-1, 3, _FREE, device=free.device)
        blend = self.blend(situation).unflatten(-1, (_FREE, -1)).softmax(-1)[..., 1:]  # the first is for no step
        steps = (blend * columns["regressions"][rows][..., None, :, PREDICTION]).sum(-1)
        weights = [
            (weight[..., 0] + attention.clamp(min=1e-20).log()).masked_fill(is_missing, _NOT_CHOSEN),
            free_weight - 2,
            free[..., -1:] - 6,
        ]
        return Mixture(
            torch.cat(weights, dim=-1).log_softmax(-1),
            torch.cat([centres, columns["last"][rows][..., None] + steps + free_shift * sizes.exp()], dim=-1),
            torch.cat([log_scale[..., 0], free_scale + sizes], dim=-1).clamp(-4, 5).neg().exp(),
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
