"""Lay series end to end as tensors, and have a network read them in parallel lanes to score their windows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perfcast.forecast.networks.network import UNSCORED, Columns, Network
from perfcast.forecast.series import TEST, Series

_READ_AT_ONCE = 4096  # windows in one pass without gradients


class Stream(NamedTuple):
    columns: Columns
    rows: Tensor  # those that may be read, in order. The columns' last row is padding.


def stream(network: Network, all_series: Sequence[Series], scored: int, first_trace: int = 0) -> Stream:
    """Series end to end, with one part scored. Later parts leave no trace in it."""
    pieces = []
    for trace, series in enumerate(all_series, first_trace):
        target = np.where(series.parts == scored, series.bins, UNSCORED)
        pieces.append(network.inputs(series, trace, scored) | {"target": target, "series": np.full(len(target), trace)})
    pieces.append({name: values[:1] for name, values in pieces[0].items()} | {"target": np.array([UNSCORED])})
    device = next(network.parameters()).device
    columns = {
        name: torch.as_tensor(np.concatenate([piece[name] for piece in pieces]), device=device) for name in pieces[0]
    }
    is_visible = np.concatenate([series.parts <= scored for series in all_series])
    return Stream(columns, torch.as_tensor(np.flatnonzero(is_visible), device=device))


@torch.no_grad()
def read(network: Network, windows: Stream, lanes: int = 1) -> np.ndarray:
    """The log-likelihood of each scored window. More lanes are faster, and each starts without a memory."""
    length = math.ceil(len(windows.rows) / lanes / network.stride) * network.stride
    padding = windows.rows.new_full([lanes * length - len(windows.rows)], len(windows.columns["target"]) - 1)
    stretch = math.ceil(_READ_AT_ONCE / lanes / network.stride) * network.stride
    state, scores = None, []
    for rows in torch.cat([windows.rows, padding]).view(lanes, length).split(stretch, dim=1):
        values, is_scored, state = network.eval().log_likelihoods(windows.columns, rows, state)
        scores.append(values[is_scored])
    return torch.cat(scores).double().cpu().numpy()


def log_likelihoods(network: Network, series: Series, trace: int) -> np.ndarray:
    """Of each test window, after reading all the windows before it."""
    return read(network, stream(network, [series], TEST, trace))
