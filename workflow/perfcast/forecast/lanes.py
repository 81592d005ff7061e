"""Lay series out as tensors, and have a network read them in parallel lanes.

Every network reads true time. A window that it may not see keeps its place, as an unknown value that isn't scored, and
a lane's memory holds only what came before in the same series.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perfcast.forecast.networks.network import UNSCORED, Columns, Network, State, end_to_end
from perfcast.forecast.series import TEST, Series
from perfcast.system.progress import Progress

_READ_AT_ONCE = 4096  # windows in one pass without gradients
_MOST_LANES = 64
_RUN_UPS_IN_PIECE = 8  # a long series is validated in pieces of this many run-ups, side by side


class Stream(NamedTuple):
    """Series end to end. The columns' last row is padding."""

    columns: Columns
    series_rows: list[Tensor]  # of each series, up to its last scored window

    @property
    def windows(self) -> int:
        return sum(map(len, self.series_rows))

    def padded(self, rows: Tensor, before: int, after: int) -> Tensor:
        return torch.nn.functional.pad(rows, (before, after), value=len(self.columns["target"]) - 1)


def streams(network: Network, all_series: Sequence[Series], parts: Sequence[int], first_trace: int = 0) -> list[Stream]:
    """One for each part, in which that part is scored. They share their inputs, where later parts leave no trace."""
    device, lengths = next(network.parameters()).device, [len(series.bins) for series in all_series]
    pieces = (
        network.inputs(series, trace, max(parts)) | {"series": np.full(len(series.bins), trace)}
        for trace, series in enumerate(all_series, first_trace)
    )
    ends = np.cumsum(lengths)
    columns = end_to_end(pieces, ends[-1] + 1)
    for values in columns.values():
        values[-1] = values[0]
    shared = {name: torch.as_tensor(values, device=device) for name, values in columns.items()}

    def scoring(part: int) -> Stream:
        targets = [np.where(series.parts == part, series.bins, UNSCORED) for series in all_series]
        rows = [
            int(start) + torch.arange(np.flatnonzero(target != UNSCORED)[-1] + 1, device=device)
            for start, target in zip(ends - lengths, targets, strict=True)
        ]
        return Stream(shared | {"target": torch.as_tensor(np.concatenate([*targets, [UNSCORED]]), device=device)}, rows)

    return [*map(scoring, parts)]


def _rounded_up(windows: float, multiple: int) -> int:
    return math.ceil(windows / multiple) * multiple


def _forgetting(state: State | None, is_new_series: Tensor) -> State | None:
    """Each part of a state has the lanes along its first axis of their number, and starts as zeros."""

    def cleared(part: Tensor) -> Tensor:
        axis = part.shape.index(len(is_new_series))
        return part.detach().masked_fill(is_new_series.view(-1, *[1] * (part.ndim - axis - 1)), 0)

    return state and [*map(cleared, state)]


def training_scores(network: Network, windows: Stream, lanes: int, unroll: int) -> Iterator[Tensor]:
    """The mean log-likelihood of one batch after another, with its gradient.

    The series form a circle, around which the lanes go from random places. Each first reads a run-up without gradients,
    so that it remembers as much as it will in a test.
    """
    stretches = []
    for rows in windows.series_rows:
        shift = int(torch.randint(unroll, ()))  # so that stretches end at new places each time
        stretches.append(windows.padded(rows, shift, -(shift + len(rows)) % unroll).view(-1, unroll))
    circle = torch.cat(stretches)
    is_first = torch.cat([torch.arange(len(each), device=circle.device) == 0 for each in stretches])
    lanes, state = min(lanes, len(circle)), None
    starts = ((torch.arange(lanes) + torch.rand(lanes)) * len(circle) / lanes).long().to(circle.device)
    run_up = min(math.ceil(network.run_up / unroll), max(map(len, stretches)) - 1)
    for step in count(-run_up):
        places = (starts + step) % len(circle)
        with torch.set_grad_enabled(step >= 0):
            state = _forgetting(state, is_first[places])
            scores, is_scored, state = network.log_likelihoods(windows.columns, circle[places], state)
        if step >= 0 and is_scored.any():
            yield scores.sum() / is_scored.sum()


@torch.no_grad()
def _read(network: Network, windows: Stream, pieces: Sequence[tuple[Tensor, int]]) -> np.ndarray:
    """Each piece is a lane's rows, and how many of the first are only a run-up."""
    length = _rounded_up(max(len(rows) for rows, _ in pieces), network.stride)
    all_rows = torch.stack([windows.padded(rows, 0, length - len(rows)) for rows, _ in pieces])
    state, scores, scored = None, [], []
    with Progress() as progress:
        for rows in all_rows.split(_rounded_up(_READ_AT_ONCE / len(pieces), network.stride), dim=1):
            values, is_scored, state = network.eval().log_likelihoods(windows.columns, rows, state)
            scores.append(values.cpu())
            scored.append(is_scored.cpu())
            progress.show(f"scoring: {len(scores) * rows.numel():,} of {all_rows.numel():,} windows read")
    is_past_run_up = torch.arange(length) >= torch.tensor([run_up for _, run_up in pieces])[:, None]
    return torch.cat(scores, dim=1)[torch.cat(scored, dim=1) & is_past_run_up].double().numpy()


def read(network: Network, windows: Stream) -> np.ndarray:
    """The log-likelihood of each scored window, after reading at least a run-up of the windows before it."""
    run_up = _rounded_up(network.run_up, network.stride)
    length = _RUN_UPS_IN_PIECE * run_up
    pieces = [
        (rows[max(start - run_up, 0) : start + length], min(start, run_up))
        for rows in windows.series_rows
        for start in range(0, len(rows), length)
    ]
    groups = (pieces[first : first + _MOST_LANES] for first in range(0, len(pieces), _MOST_LANES))
    return np.concatenate([_read(network, windows, group) for group in groups])


def log_likelihoods(network: Network, series: Series, trace: int) -> np.ndarray:
    """Of each test window, after reading all the windows before it."""
    (windows,) = streams(network, [series], [TEST], trace)
    return _read(network, windows, [(windows.series_rows[0], 0)])
