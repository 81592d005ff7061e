"""How many instances and trials a selection study measures, and on which CPUs."""

from typing import Annotated, Any, Literal

from pydantic import Field

from perfcast.user_input.settings import Positive, PositiveReal, Settings

Instance = dict[str, Any]  # each feature's value
Many = Annotated[Positive, Field(le=10**5)]


class Placement(Settings):
    """The defaults are those of a program that is simply started."""

    pinning: Literal["none", "close", "spread"] = "none"
    smt: bool = True
    numa: Literal["first_touch", "interleave", "one_node"] = "first_touch"


class Sampler(Settings):
    """The adaptive sampler's settings. The final selector's are apart, so changing those re-times nothing."""

    budget_seconds: PositiveReal = 30.0
    initial: Positive = 20
    batch: Positive = 15
    trials: Positive = 3
    margin: PositiveReal = 0.05


class Sampling(Settings):
    train: Many = 2000
    test: Many = 100
    trials: Positive = 3
    shard_instances: Positive = 100
    adaptive: Sampler | None = Field(default_factory=Sampler)
