"""What the paper's networks share: bins in, and a 256-way softmax out."""

import numpy as np
import torch
from torch import Tensor, nn

from perfcast.forecast.networks.network import UNSCORED, Columns, Network, State
from perfcast.forecast.series import BINS, Series


class SoftmaxNetwork(Network):
    def forward(self, previous: Tensor, trace: Tensor, state: State | None) -> tuple[Tensor, State]:
        """Logits of each window's bin, from the bin before it. Inputs are [lane, time]."""
        raise NotImplementedError

    def inputs(self, series: Series, trace: int, last_visible: int) -> dict[str, np.ndarray]:
        return {"previous": series.earlier(1, last_visible), "trace": np.full(len(series.bins), trace)}

    def log_likelihoods(self, columns: Columns, rows: Tensor, state: State | None) -> tuple[Tensor, Tensor, State]:
        logits, state = self(columns["previous"][rows], columns["trace"][rows], state)
        target = columns["target"][rows]
        losses = nn.functional.cross_entropy(
            logits.flatten(0, 1), target.flatten(), ignore_index=UNSCORED, reduction="none"
        )
        return -losses.view_as(target), target != UNSCORED, state


def _basis() -> Tensor:
    """Bumps over the bins, from wide ones down to single bins, as [bin, bump].

    A layer whose weights are sums of these can still be any linear layer, but what it learns about one bin
    carries over to that bin's neighbours. A few thousand windows are too few to learn 256 bins one by one.
    """
    bins = torch.arange(BINS, dtype=torch.float32)
    bumps = [torch.exp(-0.5 * ((bins[:, None] - bins[::width]) / width) ** 2) for width in (32, 8, 2)]
    return torch.cat([*bumps, 0.25 * torch.eye(BINS)], dim=1)


class FromBins(nn.Module):
    """A linear layer on the one-hot form of a bin, or of UNKNOWN."""

    basis: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("basis", torch.block_diag(_basis(), torch.ones(1, 1)), persistent=False)
        self.weight = nn.Parameter(0.2 * torch.randn(self.basis.shape[1], width))

    def forward(self, bins: Tensor) -> Tensor:
        return nn.functional.embedding(bins, self.basis @ self.weight)


class ToBins(nn.Module):
    """A dense layer whose outputs are the logits of a 256-way softmax."""

    basis: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("basis", _basis(), persistent=False)
        self.bumps = nn.Linear(width, self.basis.shape[1])

    def forward(self, hidden: Tensor) -> Tensor:
        return nn.functional.linear(hidden, self.basis @ self.bumps.weight, self.basis @ self.bumps.bias)
