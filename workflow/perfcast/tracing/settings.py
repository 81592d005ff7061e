"""A program to trace."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from perfcast.user_input.settings import Count, PositiveReal, Settings, Several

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

    def paths(self) -> list[Path]:
        """All that it may take for a file: its standard streams, its arguments, and what follows = in them."""
        program, *arguments = self.command
        words = [*[program] * ("/" in program), *arguments, *(word.partition("=")[2] for word in arguments)]
        streams = [self.stdin or Path("/dev/stdin"), self.stdout or Path("/dev/stdout")]
        return [*streams, *((self.cwd or Path()) / word for word in words if word)]
