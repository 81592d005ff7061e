"""A program to trace."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from perfcast.settings import Count, PositiveReal, Settings, Several

Tracer = Literal["fast", "lackey"]


class Program(Settings):
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    cwd: Path | None = None
    env: dict[str, str] = Field(default_factory=dict)
    inherit_env: bool = True
    stdin: Path | None = None
    stdout: Path | None = None
    exit_codes: Several[Count] = (0,)
    time_limit: PositiveReal | None = None
