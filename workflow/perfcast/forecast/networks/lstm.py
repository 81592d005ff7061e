"""An LSTM layer, whose state is carried from each stretch to the next, and three dense layers."""

from torch import Tensor, nn

from perfcast.forecast.networks.network import State
from perfcast.forecast.networks.softmax import FromBins, SoftmaxNetwork, ToBins
from perfcast.forecast.settings import LstmSettings


class Lstm(SoftmaxNetwork):
    def __init__(self, settings: LstmSettings, traces: int) -> None:
        super().__init__(settings, traces)
        width = settings.width
        self.encode = nn.Sequential(FromBins(width), nn.Dropout(settings.dropout))
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.dense = nn.Sequential(
            nn.Dropout(settings.dropout),
            *(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), ToBins(width)),
        )

    def forward(self, previous: Tensor, trace: Tensor, state: State | None) -> tuple[Tensor, State]:
        hidden, carried = self.lstm(self.encode(previous), tuple(state) if state else None)
        return self.dense(hidden), list(carried)
