"""The files that are read to start a program, which no system call of the program itself shows."""

import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from perfcast.dependencies.events import Action, Event

_ELF_64 = b"\x7fELF\x02\x01"
_ELF_HEADER = struct.Struct("<32xQ14xHH")  # where the program headers start, their size and their number
_PROGRAM_HEADER = struct.Struct("<I4xQ16xQ")  # a segment's type, offset and size
_PT_INTERP = 3


def launch(program: str, cwd: Path | None, env: Mapping[str, str], stdin: Path | None = None) -> Iterator[Event]:
    """Entering the command's folder, opening its input, and searching PATH for its program."""
    folder = (cwd or Path()).absolute()
    yield Event(Action.READ, str(folder))
    if stdin:
        yield Event(Action.READ, str(stdin.absolute()))
    for entry in [""] if "/" in program else env["PATH"].split(os.pathsep):
        path = folder / entry / program
        if os.path.isfile(path) and os.access(path, os.X_OK):
            yield Event(Action.RUN, str(path))
            return
        yield Event(Action.MISS, str(path))


def interpreters(program: str) -> list[str]:
    """What the kernel loads to run this file: a script's interpreter, and the dynamic loader."""
    found = [program]
    while (interpreter := _interpreter(found[-1])).startswith("/") and interpreter not in found:
        found.append(interpreter)
    return list(filter(os.path.isfile, found[1:]))


def _interpreter(program: str) -> str:
    if not os.path.isfile(program):
        return ""
    with suppress(OSError, struct.error, IndexError, OverflowError), Path(program).open("rb") as file:
        start = file.read(256)
        if start.startswith(b"#!"):
            return os.fsdecode(start[2:].partition(b"\n")[0].split()[0])
        if start.startswith(_ELF_64):
            first, size, count = _ELF_HEADER.unpack_from(start)
            for number in range(count):
                kind, offset, length = _PROGRAM_HEADER.unpack_from(os.pread(file.fileno(), size, first + number * size))
                if kind == _PT_INTERP:
                    return os.fsdecode(os.pread(file.fileno(), min(length, 4096), offset).partition(b"\0")[0])
    return ""
