"""A workload: a named command, with a group label."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from perfcast.user_input.commands import Command, Environment
from perfcast.user_input.settings import Count, FileName, Positive, PositiveReal, Settings, Several

InputName = Literal[
    "corpus", "database", "water", "mixture", "peptide", "aquifer", "beam", "classes", "grammar", "orders"
]


class Run(Settings):
    """How a workload's program is run."""

    command: Command
    cwd: Path | None = None
    env: Environment = Field(default_factory=dict)
    stdin: Path | None = None
    exit_codes: Several[Count] = (0,)
    time_limit: PositiveReal | None = None
    input: InputName | None = None
    scale: Annotated[PositiveReal, Field(le=50)] = 1.0

    @model_validator(mode="after")
    def _one_folder(self) -> Self:
        if self.input and self.cwd:
            raise ValueError("a workload with a built-in input runs in a folder of its own: drop cwd or input")
        return self


class Workload(Run):
    name: FileName
    group: Annotated[str, Field(min_length=1)]
    depends_on: tuple[Path, ...] = ()
    program: str | None = None  # workloads of one program are left out of training together
    repeat: bool = False
    writes: tuple[Path, ...] = ()
    skip_instructions: Count | None = None
    max_instructions: Positive | None = None

    @property
    def program_name(self) -> str:
        return self.program or Path(self.command[0]).name
