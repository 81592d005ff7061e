"""WaveNet: one stack of gated, dilated, causal convolutions, each conditioned on which trace this is."""

import torch
from torch import Tensor, nn

from perfcast.forecast.networks.network import State
from perfcast.forecast.networks.softmax import FromBins, SoftmaxNetwork, ToBins
from perfcast.forecast.settings import WaveNetSettings


class _Layer(nn.Module):
    """A convolution of width two. Its state is its last `dilation` inputs."""

    def __init__(self, width: int, dilation: int, traces: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.filter_and_gate = nn.Linear(2 * width, 2 * width)
        self.condition = nn.Embedding(traces, 2 * width, _weight=torch.zeros(traces, 2 * width))
        self.residual = nn.Linear(width, width)

    def forward(self, now: Tensor, trace: Tensor, past: Tensor | None) -> tuple[Tensor, Tensor]:
        batch, length, width = now.shape
        history = torch.cat([now.new_zeros(batch, self.dilation, width) if past is None else past, now], dim=1)
        both = self.filter_and_gate(torch.cat([history[:, :length], now], dim=2)) + self.condition(trace)
        filtered, gate = both.chunk(2, dim=2)
        return torch.tanh(filtered) * torch.sigmoid(gate), history[:, length:]


class WaveNet(SoftmaxNetwork):
    def __init__(self, settings: WaveNetSettings, traces: int) -> None:
        super().__init__(settings, traces)
        width, count = settings.width, settings.largest_dilation.bit_length()
        self.run_up = 2 * settings.largest_dilation
        self.encode = nn.Sequential(FromBins(width), nn.Dropout(settings.dropout))
        self.layers = nn.ModuleList(_Layer(width, 2**power, traces) for power in range(count))
        # One linear layer on all layers' outputs is the sum of their skip connections.
        self.head = nn.Sequential(
            *(nn.Dropout(settings.dropout), nn.Linear(count * width, 3 * width), nn.ReLU()),
            *(nn.Linear(3 * width, 3 * width), nn.ReLU(), ToBins(3 * width)),
        )

    def forward(self, previous: Tensor, trace: Tensor, state: State | None) -> tuple[Tensor, State]:
        signal, skips, carried = self.encode(previous), [], []
        for number, layer in enumerate(self.layers):
            assert isinstance(layer, _Layer)
            gated, past = layer(signal, trace, state[number] if state else None)
            signal = signal + layer.residual(gated)
            skips.append(gated)
            carried.append(past)
        return self.head(torch.cat(skips, dim=2)), carried
