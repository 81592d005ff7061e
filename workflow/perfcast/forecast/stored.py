"""A trained network as data: its weights, its settings and its learning curve."""

import json
from pathlib import Path

import pandas as pd
from safetensors.torch import load_file, save_file

from perfcast.errors import PerfcastError
from perfcast.forecast.networks.mixer import Mixer
from perfcast.forecast.networks.network import Network
from perfcast.forecast.settings import MixerSettings, Training
from perfcast.output import write_json
from perfcast.results import LEARNING_CURVE
from perfcast.tables import write_table


def save(
    folder: Path, model: str, settings: Training, network: Network, series: list[str], curve: pd.DataFrame
) -> None:
    save_file(
        {name: value.cpu().clone() for name, value in network.state_dict().items()}, folder / "weights.safetensors"
    )
    write_json(folder / "model.json", {"model": model, "settings": settings.model_dump(), "series": series})
    write_table(folder / LEARNING_CURVE, curve)


def load_mixer(folder: Path) -> Mixer:
    about = json.loads((folder / "model.json").read_text()) if (folder / "model.json").exists() else {}
    if about.get("model") != "mixer":
        raise PerfcastError(f"{folder} holds no mixer: name the forecaster folder that forecast or the workflow wrote")
    network = Mixer(MixerSettings.parse(about["settings"]), 0)
    network.load_state_dict(load_file(folder / "weights.safetensors"))
    return network.eval()
