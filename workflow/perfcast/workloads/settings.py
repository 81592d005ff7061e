"""A workload: a named command, with a group label."""

import os
import shlex
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from perfcast.settings import Count, FileName, Positive, PositiveReal, Settings, Several

_OUTPUT_OPTIONS = ("-o", "--output")


def _words(command: object) -> object:
    """A string is split as a shell would split it, and nothing in it is expanded."""
    if isinstance(command, str):
        return shlex.split(command)
    return [_text(word) for word in command] if isinstance(command, list) else command


def _text(value: object) -> object:
    """YAML reads 9 as a number. Other values must be quoted, as 1.10 and no would lose their spelling."""
    return str(value) if type(value) is int else value


Command = Annotated[tuple[str, ...], BeforeValidator(_words), Field(min_length=1)]


class Run(Settings):
    """How a workload's program is run."""

    command: Command
    cwd: Path | None = None
    env: dict[str, Annotated[str, BeforeValidator(_text)]] = Field(default_factory=dict)
    stdin: Path | None = None
    exit_codes: Several[Count] = (0,)
    time_limit: PositiveReal | None = None
    input: Literal["corpus", "database", "water", "mixture"] | None = None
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
    writes: tuple[Path, ...] = ()
    skip_instructions: Count | None = None
    max_instructions: Positive | None = None

    def run(self) -> Run:
        return Run(**{key: getattr(self, key) for key in Run.model_fields})

    def files(self) -> list[Path]:
        """The user's files that decide the trace: those listed, and those that the command names and reads."""
        program, *arguments = self.command
        words = [part for word in arguments for part in dict.fromkeys([*word.split("=", 1), word])]
        named = [word for before, word in pairwise(["", *words]) if before not in _OUTPUT_OPTIONS]
        folder = self.cwd or Path()
        paths = [folder / word for word in [program] * ("/" in program) + named if Path(word) not in self.writes]
        # Unlike Path.is_file, this takes words that are too long to be a file's name.
        found = [] if self.input else list(filter(os.path.isfile, paths))
        return [*(folder / path for path in self.depends_on), *filter(None, [self.stdin]), *found]
