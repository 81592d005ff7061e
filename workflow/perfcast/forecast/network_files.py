"""A trained network as data: its weights, its settings and its learning curve."""

import json
from pathlib import Path

import pandas as pd
import safetensors.torch

from perfcast.errors import PerfcastError, reading_stored
from perfcast.forecast.file_names import LEARNING_CURVE
from perfcast.forecast.networks.mixer import Mixer
from perfcast.forecast.networks.network import Network
from perfcast.forecast.settings import MixerSettings, Training
from perfcast.output.files import write_json
from perfcast.tables import write_table


def save(
    folder: Path, model: str, settings: Training, network: Network, series: list[str], curve: pd.DataFrame
) -> None:
    weights = {name: value.cpu().clone() for name, value in network.state_dict().items()}
    # save_file would make it private, whatever the umask.
    (folder / "weights.safetensors").write_bytes(safetensors.torch.save(weights))
    write_json(folder / "model.json", {"model": model, "settings": settings.model_dump(), "series": series})
    write_table(folder / LEARNING_CURVE, curve)


def load_mixer(folder: Path) -> Mixer:
    with reading_stored(path := folder / "model.json"):
        about = json.loads(path.read_bytes()) if path.exists() else {}
        if about.get("model") != "mixer":
            raise PerfcastError(
                f"{folder} holds no forecaster: name a folder that forecast wrote with the mixer among its models"
            )
        network = Mixer(MixerSettings.parse(about["settings"]), 0)
    with reading_stored(path := folder / "weights.safetensors"):
        network.load_state_dict(safetensors.torch.load(path.read_bytes()))
    return network.eval()
