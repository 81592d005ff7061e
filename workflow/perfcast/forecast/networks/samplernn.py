"""SampleRNN: two recurrent tiers that step once a frame, above a tier that steps once a window."""

import torch
from torch import Tensor, nn

from perfcast.forecast.networks.network import State
from perfcast.forecast.networks.softmax import FromBins, SoftmaxNetwork, ToBins
from perfcast.forecast.settings import SampleRnnSettings


class _Tier(nn.Module):
    """Reads the frame that has just ended, and gives one vector to each step of the tier below."""

    def __init__(self, width: int, frame_width: int, steps_below: int) -> None:
        super().__init__()
        self.read = nn.Linear(frame_width, width)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.upsample = nn.Linear(width, steps_below * width)

    def forward(self, frames: Tensor, above: Tensor | float, state: Tensor | None) -> tuple[Tensor, Tensor]:
        hidden, carried = self.gru(self.read(frames) + above, state)
        return self.upsample(hidden).reshape(len(frames), -1, hidden.shape[2]), carried


class SampleRnn(SoftmaxNetwork):
    def __init__(self, settings: SampleRnnSettings, traces: int) -> None:
        super().__init__(settings, traces)
        self.frames = low, middle, high = settings.frames
        width, encoded = settings.width, max(settings.width // 3, 1)
        self.encode = nn.Sequential(FromBins(encoded), nn.Dropout(settings.dropout))
        self.top = _Tier(width, high * encoded, high // middle)
        self.middle = _Tier(width, middle * encoded, middle)
        self.bottom = nn.Linear(low * encoded, width)
        self.head = nn.Sequential(
            *(nn.Dropout(settings.dropout), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), ToBins(width))
        )

    def forward(self, previous: Tensor, trace: Tensor, state: State | None) -> tuple[Tensor, State]:
        low, middle, high = self.frames
        now = self.encode(previous)
        past, top_state, middle_state = state or (now.new_zeros(len(now), high - 1, now.shape[2]), None, None)
        history = torch.cat([past, now], dim=1)

        def frames(size: int, step: int) -> Tensor:
            """For every `step`-th window, the `size` values before it."""
            return history[:, high - size :].unfold(1, size, step).flatten(2)

        above, top_state = self.top(frames(high, high), 0.0, top_state)
        above, middle_state = self.middle(frames(middle, middle), above, middle_state)
        logits = self.head(self.bottom(frames(low, 1)) + above)
        return logits, [history[:, now.shape[1] :], top_state, middle_state]
