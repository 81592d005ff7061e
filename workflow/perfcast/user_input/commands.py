"""Users' commands. They are lists of words, and never pass through a shell."""

import os
import shlex
import shutil
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from perfcast.errors import PerfcastError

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
Environment = dict[str, Annotated[str, BeforeValidator(_text)]]


def _java_classes(arguments: Sequence[str], cwd: Path) -> list[Path]:
    """Java names classes, not their files. In the working folder only the main class's package is looked at."""
    paths = [word for before, word in pairwise(arguments) if before in ("-cp", "-classpath", "--class-path")]
    found: list[Path] = []
    for entry in map(Path, ":".join(paths).split(":")):
        if entry.name == "*":
            found += (cwd / entry.parent).glob("*.jar")
        elif entry != Path():
            found += [cwd / entry, *(cwd / entry).rglob("*.class")]
        else:
            mains = (f"{cwd}/{word.replace('.', '/')}.class" for word in arguments)
            found += [path for main in filter(os.path.isfile, mains) for path in Path(main).parent.glob("*.class")]
    return sorted(found)


def named_files(command: Sequence[str], cwd: Path | None, writes: Collection[Path] = ()) -> list[Path]:
    """The files that a command names and, as far as can be told, reads."""
    program, *arguments = command
    words = [part for word in arguments for part in word.split("=", 1)]
    named = [word for before, word in pairwise(["", *words]) if before not in _OUTPUT_OPTIONS]
    named += [program] * ("/" in program) + [word for word in arguments if "=" in word]
    classes = _java_classes(arguments, cwd or Path()) if Path(program).name == "java" else []
    paths = [(cwd or Path()) / word for word in named if Path(word) not in writes]
    # Unlike Path.is_file, this takes words that are too long to be a file's name.
    return list(filter(os.path.isfile, dict.fromkeys(paths + classes)))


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
