"""A selector's tree with all that an exported file says about it, as `model/tree.json` stores it."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator

from perfcast.errors import reading_stored
from perfcast.output.files import write_json
from perfcast.selection.rule_tree import HasLabel, Tree, features_of, label_questions, leaves, used_features


class _Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class Feature(_Stored):
    name: str
    range: tuple[float, float] | None = None
    labels: list[str] | None = None  # None for a number
    has_missing: bool = False

    @property
    def is_fixed(self) -> bool:
        values = self.range or self.labels or ()
        return len({*values}) == 1 and not self.has_missing


class Estimate(_Stored):
    value: float
    low: float
    high: float


class HeldOut(_Stored):
    """How such trees did on instances that they had not seen. The names are those of `evaluate`."""

    held_out_instances: int
    folds: int
    objective: str
    measure: str | None  # of quality, in whose unit the figures then are
    loss_under_oracle: Estimate
    selector_loss_under_oracle: Estimate
    single_best: str
    gain_over_single_best: Estimate
    worthwhile: bool
    has_enough_instances: bool
    failed_runs: int
    unmeasured_cells: int
    timed_on_part_of_the_range: list[str]
    is_sweep: bool


class Distilled(_Stored):
    algorithms: list[str]
    features: list[Feature]  # in the table's order
    tree: Tree
    is_within_tolerance: bool = True
    ignores_case: bool = False  # if so its labels are in lower case, which is all that format version 1 stored
    source: str | None = None  # the name of the file of timings
    measured_on: str | None = None
    held_out: HeldOut | None = None

    @model_validator(mode="after")
    def _check_tree(self) -> Self:
        is_label = {feature.name: feature.labels is not None for feature in self.parameters}
        for path, algorithm in leaves(self.tree):
            kinds = ((name, isinstance(question, HasLabel)) for question, _ in path for name in features_of(question))
            if algorithm not in range(len(self.algorithms)) or any(is_label.get(name) != kind for name, kind in kinds):
                raise ValueError("the tree names an algorithm or a feature that is not listed")
        return self

    @property
    def parameters(self) -> list[Feature]:
        """What the exported function takes. Training again changes the tree, but not these."""
        used = used_features(self.tree)
        return [feature for feature in self.features if not feature.is_fixed or feature.name in used]

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path) -> Distilled:
        with reading_stored(path):
            return cls.model_validate_json(path.read_bytes())


def listed_features(domain: dict[str, dict[str, Any]], tree: Tree) -> list[Feature]:
    """Those of a selector's domain whose values are listed, which names of instances aren't, or that the tree uses."""
    used, found = used_features(tree), []
    for name, known in domain.items():
        if known.keys() & {"range", "labels"}:
            found.append(Feature(name=name, **known))
        elif name in used:
            is_label = any(question.feature == name for question in label_questions(tree))
            found.append(Feature(name=name, labels=[] if is_label else None, **known))
    return found
