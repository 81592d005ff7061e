"""A job is one call of a package function, with all that its result depends on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from perfcast.pipeline import fingerprint

Key = tuple[str, ...]  # a rule and, if it has several jobs, the value of its wildcard `name`


@dataclass(frozen=True)
class Needs:
    """What a first attempt asks of a cluster."""

    memory_mb: float = 1500
    minutes: float = 20
    cpus: int | None = 1  # or None for a whole node
    gpu: bool = False
    constraint: str | None = None
    partition: str | None = None


@dataclass
class Job:
    function: str  # such as "gemm.paper.evaluate"
    arguments: dict[str, Any]
    outputs: dict[str, Path] = field(default_factory=dict)  # arguments too, but no part of the fingerprint
    inputs: Sequence[Path] = ()  # other jobs' outputs
    sources: Sequence[Path] = ()  # further files whose contents decide the result
    facts: object = None  # and anything else that does
    unused: tuple[str, ...] = ()  # modules that the function imports, and doesn't call with these arguments
    needs: Needs = field(default_factory=Needs)
    is_measurement: bool = False

    @cached_property
    def fingerprint(self) -> str:
        code = fingerprint.of_code(self.function.rpartition(".")[0], self.unused)
        return fingerprint.of_value(
            [self.function, self.arguments, code, [*map(fingerprint.of_path, self.sources)], self.facts]
        )
