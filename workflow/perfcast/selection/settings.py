"""What a selector minimises, and which kinds of model it may use."""

from typing import Annotated, Literal

from pydantic import Field

from perfcast.user_input.settings import Positive, PositiveReal, Settings, Several

Objective = Literal["relative", "total"]


class SelectorSettings(Settings):
    objective: Objective | None = None  # relative for timing tables, total for ASlib
    model: Literal["auto", "svm", "forest"] = "auto"
    folds: Annotated[Positive, Field(ge=2)] = 5
    costs: Several[PositiveReal] = (2.0, 0.5, 16.0)
    gammas: Several[PositiveReal] = (2.0, 0.5, 8.0)
    trees: Positive = 300
