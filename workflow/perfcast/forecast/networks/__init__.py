"""The networks. A new one is a Network in a file of its own, a line here, and its settings."""

from perfcast.forecast.networks.lstm import Lstm
from perfcast.forecast.networks.mixer import Mixer
from perfcast.forecast.networks.network import Network
from perfcast.forecast.networks.samplernn import SampleRnn
from perfcast.forecast.networks.wavenet import WaveNet

NETWORKS: dict[str, type[Network]] = {"lstm": Lstm, "wavenet": WaveNet, "samplernn": SampleRnn, "mixer": Mixer}
