"""A trained selector: it names an algorithm for each instance, and is stored as data alone."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from perfcast.errors import PerfcastError, reading_stored
from perfcast.output.files import write_json
from perfcast.selection.crossovers import Crossovers
from perfcast.selection.domain import Domain, as_numbers
from perfcast.selection.encoding import Encoding
from perfcast.selection.file_names import MODEL_FILES, model_folder
from perfcast.selection.forest import Forest
from perfcast.selection.kernel_ridge import KernelRidge
from perfcast.system.threads import thread_pool
from perfcast.user_input import user_table
lazy from perfcast.selection.pairwise import Pairwise  # scikit-learn takes a second to import

_CHUNK = 8192  # instances at a time, which bounds the kernel matrix


class Model(Protocol):
    def scores(self, encoded: np.ndarray) -> np.ndarray: ...

    def save(self, path: Path, /) -> None: ...


@dataclass(frozen=True)
class Selector:
    algorithms: list[str]
    features: list[str]
    encoding: Encoding
    mean_regrets: list[float]  # on the training instances, as costs. Without a model, the least decides.
    domain: Domain
    crossovers: Crossovers | None = None
    models: dict[str, Model] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)  # of each model's scores
    loss_per_score: float | None = None  # the share of its speed that an algorithm loses for each unit of score
    choices: dict[str, Any] = field(default_factory=dict)  # what training settled on, for the reader

    def _scores(self, encoded: np.ndarray) -> np.ndarray:
        if not self.weights:
            return np.tile(self.mean_regrets, (len(encoded), 1))
        return np.sum([weight * self.models[name].scores(encoded) for name, weight in self.weights.items()], axis=0)

    def scores(self, instances: pd.DataFrame | Mapping[str, Any]) -> np.ndarray:
        """As [instance, algorithm], lowest for the algorithm that is expected to be fastest."""
        table = self._table(instances)
        if self.crossovers:
            return self.crossovers.scores(table, self.mean_regrets)
        encoded = self.encoding(table)
        if len(encoded) <= _CHUNK:
            return self._scores(encoded)
        with thread_pool() as threads, threadpool_limits(1):
            return np.concatenate([*threads.map(self._scores, np.split(encoded, range(_CHUNK, len(encoded), _CHUNK)))])

    def predict(self, instances: pd.DataFrame | Mapping[str, Any]) -> np.ndarray:
        """An algorithm's name for each row of a table, or of a mapping from features to their values."""
        return np.array(self.algorithms, object)[self.scores(instances).argmin(axis=1)]

    def choose(self, **features: Any) -> str:
        """An algorithm's name for one instance. It warns of a feature or value that it was not trained on."""
        for doubt in self.domain.doubts(features.items()):
            warnings.warn(doubt.text, stacklevel=2)
        return self.predict({name: [value] for name, value in features.items()})[0]

    def _table(self, instances: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
        names = {user_table.key(name): name for name in self.features}
        table = pd.DataFrame(instances).rename(columns=lambda name: names.get(user_table.key(name), name))
        if missing := [name for name in self.features if name not in table]:
            raise PerfcastError(
                f"the selector needs {', '.join(missing)}. An unknown value is None, or empty on a command line"
            )
        numeric = {name for column in self.encoding.columns if column["kind"] != "label" for name in column["features"]}
        for name in numeric & {*self.features}:
            if not pd.api.types.is_numeric_dtype(table[name]):
                values = as_numbers(table[name])
                user_table.refuse_first(
                    values.isna() & ~user_table.is_missing(table[name]), table[name], "is no number"
                )
                table[name] = values
        return table

    def save(self, folder: Path) -> None:
        names = ("algorithms", "features", "mean_regrets", "weights", "loss_per_score", "choices")
        plain = {name: getattr(self, name) for name in names}
        plain |= {"domain": self.domain.features, "crossovers": self.crossovers and asdict(self.crossovers)}
        write_json(folder / "selector.json", plain | {"encoding": self.encoding.columns})
        for name, model in self.models.items():
            model.save(folder / MODEL_FILES[name])

    @classmethod
    def load(cls, folder: str | Path) -> Selector:
        """From the folder that `select` wrote, or the model folder in it."""
        folder = model_folder(folder)
        with reading_stored(folder / "selector.json"):
            stored = json.loads((folder / "selector.json").read_bytes())
            width, encoding = max(len(stored["encoding"]), 1), Encoding(stored["encoding"])
            domain = Domain(stored["domain"]) if "domain" in stored else _domain_of_version_1(folder, encoding)
            crossovers = Crossovers.of_json(**stored["crossovers"]) if stored.get("crossovers") else None
            selector = cls(**stored | {"encoding": encoding, "domain": domain, "crossovers": crossovers})
            paths = {name: folder / MODEL_FILES[name] for name in selector.weights}
        models = {name: _load_model(name, path, len(selector.algorithms), width) for name, path in paths.items()}
        return replace(selector, models=models)


def _load_model(name: str, path: Path, algorithms: int, width: int) -> Model:
    with reading_stored(path):
        if name == "pairwise":
            return Pairwise.load(path, algorithms, width)
        return Forest.load(path, width) if name == "forest" else KernelRidge.load(path)


def _domain_of_version_1(folder: Path, encoding: Encoding) -> Domain:
    """Such a selector stored the values of the features that it uses. Its metrics name the others."""
    metrics = folder.parent / "metrics.json"
    with reading_stored(metrics):
        names = json.loads(metrics.read_bytes()).get("features", []) if metrics.exists() else []
    return Domain.of_encoding(encoding, names)
