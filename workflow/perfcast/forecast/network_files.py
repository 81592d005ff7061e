"""Save and load a trained network: its weights, its settings and its learning curve."""

import json
from pathlib import Path

import pandas as pd
import safetensors.torch

from perfcast.errors import reading_stored
from perfcast.forecast.file_names import DESCRIPTION, LEARNING_CURVE, WEIGHTS
from perfcast.forecast.networks import network_class
from perfcast.forecast.networks.network import Network
from perfcast.forecast.settings import Training
from perfcast.output.files import write_json
from perfcast.tables import write_table


def save(
    folder: Path, model: str, settings: Training, network: Network, series: list[str], curve: pd.DataFrame
) -> None:
    weights = {name: value.cpu().clone() for name, value in network.state_dict().items()}
    # save_file would make it private, whatever the umask.
    (folder / WEIGHTS).write_bytes(safetensors.torch.save(weights))
    write_json(folder / DESCRIPTION, {"model": model, "settings": settings.model_dump(), "series": series})
    write_table(folder / LEARNING_CURVE, curve)


def load(folder: Path, model: str, settings: type[Training]) -> Network | None:
    """The network that `save` stored, or None if the folder holds none of this model."""
    with reading_stored(path := folder / DESCRIPTION):
        about = json.loads(path.read_bytes()) if path.exists() else {}
        if about.get("model") != model:
            return None
        network = network_class(model)(settings.parse(about["settings"]), len(about["series"]))
    with reading_stored(path := folder / WEIGHTS):
        network.load_state_dict(safetensors.torch.load(path.read_bytes()))
    return network.eval()
