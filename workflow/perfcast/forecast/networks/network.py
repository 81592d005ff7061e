"""What training and scoring ask of a network."""

from collections.abc import Iterable

import numpy as np
from torch import Tensor, nn

from perfcast.forecast.series import Series
from perfcast.forecast.settings import Training

State = list[Tensor]
Columns = dict[str, Tensor]  # each with a row for every window, the series end to end
UNSCORED = -1


def end_to_end(pieces: Iterable[dict[str, np.ndarray]], rows: int) -> dict[str, np.ndarray]:
    """Columns of this many rows, which start with the pieces'. Only one piece is held at a time, as they are large."""
    columns, start = {}, 0
    for piece in pieces:
        for name, values in piece.items():
            if name not in columns:
                columns[name] = np.empty((rows, *values.shape[1:]), values.dtype)
            columns[name][start : start + len(values)] = values
        start += len(values)
    return columns


class Network(nn.Module):
    """Reads lanes of windows a stretch at a time. What it must remember between stretches is its state."""

    run_up = 256  # windows that it reads from the middle of a series, before its memory counts as whole

    def __init__(self, settings: Training, traces: int) -> None:
        super().__init__()
        self.stride = settings.stride

    def inputs(self, series: Series, trace: int, last_visible: int) -> dict[str, np.ndarray]:
        """Columns for a series. A window's row holds only what earlier windows, in the visible parts, show."""
        raise NotImplementedError

    def log_likelihoods(self, columns: Columns, rows: Tensor, state: State | None) -> tuple[Tensor, Tensor, State]:
        """For rows given as [lane, time]: the log-likelihood of column `target`, and whether it is scored."""
        raise NotImplementedError
