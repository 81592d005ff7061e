"""Save and restore training's state at each validation, so that an interrupted fit carries on to the same result."""

import json
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save

from perfcast.errors import reading_stored
from perfcast.output.files import whole_file

Curve = list[tuple[int, float, float]]  # step, and mean log-likelihood in training and in validation


class Checkpoint:
    def __init__(
        self, path: Path | None, key: str, networks: Mapping[str, torch.nn.Module], optimizer: torch.optim.Optimizer
    ) -> None:
        """A stored state is used only if it has this key, which stands for the data and the settings."""
        self._path, self._key, self._networks, self._optimizer = path, key, torch.nn.ModuleDict(networks), optimizer

    def save(self, curve: Curve) -> None:
        if self._path:
            moments = self._optimizer.state_dict()["state"]
            tensors = {f"{number}:{name}": value for number, state in moments.items() for name, value in state.items()}
            tensors = {name: value.cpu().clone() for name, value in (tensors | self._networks.state_dict()).items()}
            with whole_file(self._path) as staged:
                staged.write_bytes(save(tensors, {"key": self._key, "curve": json.dumps(curve)}))

    def restore(self) -> Curve:
        if not (self._path and self._path.exists()):
            return []
        with reading_stored(self._path), safe_open(self._path, "pt") as file:
            stored, tensors = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if stored["key"] != self._key:
            return []
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for name in [name for name in tensors if ":" in name]:
            number, moment = name.split(":")
            moments.setdefault(int(number), {})[moment] = tensors.pop(name)
        self._networks.load_state_dict(tensors)
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        return [tuple(point) for point in json.loads(stored["curve"])]

    def discard(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)
