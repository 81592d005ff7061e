"""A trained selector: it names an algorithm for each instance, and is stored as data alone."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from perfcast import machine, user_table
from perfcast.errors import PerfcastError
from perfcast.output import write_json
from perfcast.selection.encoding import Encoding
from perfcast.selection.forest import Forest
from perfcast.selection.pairwise import Pairwise

_CHUNK = 8192  # instances at a time, which bounds the kernel matrix


@dataclass(frozen=True)
class Selector:
    algorithms: list[str]
    features: list[str]
    encoding: Encoding
    mean_regrets: list[float]  # on the training instances. Without a model, the least decides.
    forest: Forest | None = None
    pairwise: Pairwise | None = None
    weights: dict[str, float] = field(default_factory=dict)  # of each model's scores
    choices: dict[str, Any] = field(default_factory=dict)  # what training settled on, for the reader

    @property
    def single_best(self) -> int:
        return int(np.argmin(self.mean_regrets))

    def _scores(self, encoded: np.ndarray) -> np.ndarray:
        if not self.weights:
            return np.tile(self.mean_regrets, (len(encoded), 1))
        return np.sum([weight * getattr(self, name).scores(encoded) for name, weight in self.weights.items()], axis=0)

    def scores(self, instances: pd.DataFrame | Mapping[str, Any]) -> np.ndarray:
        """As [instance, algorithm], lowest for the algorithm that is expected to be fastest."""
        encoded = self.encoding(self._table(instances))
        if len(encoded) <= _CHUNK:
            return self._scores(encoded)
        with ThreadPoolExecutor(machine.usable_cpus()) as threads, threadpool_limits(1):
            return np.concatenate([*threads.map(self._scores, np.split(encoded, range(_CHUNK, len(encoded), _CHUNK)))])

    def predict(self, instances: pd.DataFrame | Mapping[str, Any]) -> np.ndarray:
        """An algorithm's name for each row of a table, or of a mapping from features to their values."""
        return np.array(self.algorithms, object)[self.scores(instances).argmin(axis=1)]

    def choose(self, **features: Any) -> str:
        """An algorithm's name for one instance."""
        return self.predict({name: [value] for name, value in features.items()})[0]

    def _table(self, instances: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
        names = {user_table.key(name): name for name in self.features}
        table = pd.DataFrame(instances).rename(columns=lambda name: names.get(user_table.key(name), name))
        if missing := [name for name in self.features if name not in table]:
            raise PerfcastError(
                f"the selector needs {', '.join(missing)}. An unknown value is None, or empty on a command line"
            )
        for name in {name for own in self.encoding.columns if own["kind"] != "label" for name in own["features"]}:
            if not pd.api.types.is_numeric_dtype(table[name]):
                values = user_table.numbers(table[name])
                user_table.refuse_first(
                    values.isna() & ~user_table.is_missing(table[name]), table[name], "is no number"
                )
                table[name] = values
        return table

    def save(self, folder: Path) -> None:
        plain = {name: getattr(self, name) for name in ("algorithms", "features", "mean_regrets", "weights", "choices")}
        write_json(folder / "selector.json", plain | {"encoding": self.encoding.columns})
        if self.forest:
            self.forest.save(folder / "forest.safetensors")
        if self.pairwise:
            self.pairwise.save(folder / "pairwise")

    @classmethod
    def load(cls, folder: str | Path) -> "Selector":
        """From the folder that `select` wrote, or the model folder in it."""
        folder = Path(folder) / "model" if (Path(folder) / "model").is_dir() else Path(folder)
        if not (folder / "selector.json").exists():
            raise PerfcastError(f"{folder} holds no selector: name the folder that select or the workflow wrote")
        stored = json.loads((folder / "selector.json").read_text())
        width = max(len(stored["encoding"]), 1)
        stored["encoding"] = Encoding(stored["encoding"])
        if "forest" in stored["weights"]:
            stored["forest"] = Forest.load(folder / "forest.safetensors", width)
        if "pairwise" in stored["weights"]:
            stored["pairwise"] = Pairwise.load(folder / "pairwise", len(stored["algorithms"]), width)
        return cls(**stored)
