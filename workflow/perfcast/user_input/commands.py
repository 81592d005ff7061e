"""Users' commands. They are lists of words, and never pass through a shell."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from perfcast.errors import PerfcastError


def _words(command: object) -> object:
    """A string is split as a shell would split it, and nothing in it is expanded."""
    if isinstance(command, str):
        return shlex.split(command)
    return [_text(word) for word in command] if isinstance(command, list) else command


def _text(value: object) -> object:
    """YAML reads 9 as a number. Other values must be quoted, as 1.10 and no would lose their spelling."""
    return str(value) if type(value) is int else value


Command = Annotated[tuple[str, ...], BeforeValidator(_words), Field(min_length=1)]
Environment = dict[str, Annotated[str, BeforeValidator(_text)]]


def check_runnable(program: str, cwd: Path | None, path: str) -> None:
    if cwd is not None and not cwd.is_dir():
        raise PerfcastError(f"the working folder {cwd} does not exist")
    file = (cwd or Path()) / program
    if shutil.which(file.absolute() if "/" in program else program, path=path):
        return
    if not file.is_file():
        raise PerfcastError(f"command not found: {program}. Give its path, or put it on PATH")
    fix = f"run `chmod +x {file}`" if "/" in program else f"write ./{program}"
    raise PerfcastError(f"cannot run {program}: {fix}")
