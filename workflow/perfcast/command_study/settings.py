"""A study of the user's own commands."""

import math
import random
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StrictFloat, StrictInt, StrictStr, model_validator

from perfcast.errors import PerfcastError
from perfcast.measuring.settings import Instance, Many, Sampling
from perfcast.selection.settings import SelectorSettings
from perfcast.user_input.commands import Command, Environment
from perfcast.user_input.settings import FolderName, PositiveReal, Settings, Several

PLACEHOLDER = re.compile(r"\{([a-z][a-z0-9_]*)\}")
_RESERVED = ("algorithm", "seconds", "instance", "trial", "process", "split", "fold", "status", "chosen")
Value = StrictInt | StrictFloat | StrictStr


class Parameter(Settings):
    """Either `values` to choose among, or a range. A range between integers gives integers."""

    values: Annotated[tuple[Value, ...], Field(min_length=1)] | None = None
    low: int | float | None = None
    high: int | float | None = None
    scale: Literal["linear", "log"] = "linear"

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.values is not None and self.low is self.high is None:
            if len({isinstance(value, str) for value in self.values}) > 1:
                raise ValueError("values must be all numbers or all text")
        elif self.values is not None or self.low is None or self.high is None or self.low >= self.high:
            raise ValueError("give either values, or low and a greater high")
        elif self.scale == "log" and self.low <= 0:
            raise ValueError("a log scale needs low above 0")
        return self

    def draw(self, rng: random.Random) -> int | float | str:
        if self.low is None or self.high is None:
            return rng.choice(self.values or ())
        is_whole = isinstance(self.low, int) and isinstance(self.high, int)
        low, high = self.low - is_whole / 2, self.high + is_whole / 2
        value = math.exp(rng.uniform(math.log(low), math.log(high))) if self.scale == "log" else rng.uniform(low, high)
        return min(max(round(value) if is_whole else float(f"{value:.4g}"), self.low), self.high)


class Commands(Settings):
    algorithms: Annotated[dict[str, Command], Field(min_length=2)]
    seconds: Literal["wall", "printed"] = "wall"
    timeout: PositiveReal = 600.0
    cwd: Path | None = None
    env: Environment = Field(default_factory=dict)
    inherit: tuple[Annotated[str, Field(pattern="^[^=]+$")], ...] = ()
    untimed_run: bool = True

    @property
    def inherited_names(self) -> tuple[str, ...]:
        """The variables that the commands inherit, besides those that every measured program does."""
        return ("PYTHONPATH", "CLASSPATH", *self.inherit)


class CommandStudy(Sampling, Commands):
    name: FolderName
    machine: Several[FolderName] | None = None
    parameters: Annotated[dict[Annotated[str, Field(pattern="^[a-z][a-z0-9_]*$")], Parameter], Field(min_length=1)]
    test: Many = 30
    depends_on: tuple[Path, ...] = ()
    writes: tuple[Path, ...] = ()
    selector: SelectorSettings = Field(default_factory=SelectorSettings)

    @model_validator(mode="after")
    def _parameters_are_used(self) -> Self:
        words = [word for command in self.algorithms.values() for word in (*command, *self.env.values())]
        used = {name for word in words for name in PLACEHOLDER.findall(word)}
        for name in self.parameters:
            if name in _RESERVED:
                raise ValueError(f"parameters: {name} is the name of a timing table's own column")
            if name not in used:
                raise ValueError(f"parameters: no command has {{{name}}}")
        if len({name.casefold() for name in self.algorithms}) < len(self.algorithms):
            raise ValueError("algorithms: names must differ by more than case")
        return self

    def instances(self, seed: int) -> dict[str, list[Instance]]:
        """All different. A small space gives fewer than were asked for, and at most half of it is held out."""
        rng, found = random.Random(seed), {}
        for _ in range(20 * (self.train + self.test)):
            instance = {name: parameter.draw(rng) for name, parameter in self.parameters.items()}
            found[tuple(instance.values())] = instance
            if len(found) == self.train + self.test:
                break
        drawn, test = list(found.values()), min(self.test, max(len(found) - self.train, len(found) // 2))
        if not test:
            raise PerfcastError(f"studies: {self.name} has only one instance")
        return {"train": drawn[test:], "test": drawn[:test]}
