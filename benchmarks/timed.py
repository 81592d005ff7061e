"""Time whole commands, and print results as Markdown."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import pandas as pd

from perfcast.system import machine
from perfcast.toolchain.programs import search_path

PERFCAST = str(Path(sys.executable).with_name("perfcast"))


class Timed(NamedTuple):
    seconds: float
    messages: str


def timed(command: Sequence[object], cwd: Path | None = None, check: bool = True, **env: str) -> Timed:
    env = os.environ | {"PATH": search_path(), "PERL_HASH_SEED": "0"} | env
    with TemporaryFile() as log:
        start = time.perf_counter()
        status = subprocess.run(
            [*map(str, command)], cwd=cwd, env=env, stdout=subprocess.DEVNULL, stderr=log
        ).returncode
        seconds = time.perf_counter() - start
        log.seek(0)
        messages = log.read().decode(errors="replace")
    if check and status:
        sys.exit(f"{command} failed:\n{messages[-2000:]}")
    return Timed(seconds, messages)


def show(title: str, table: pd.DataFrame) -> None:
    here = machine.describe()
    print(f"\n{title} ({here['cpu']}, {here['threads']} threads)\n")
    print(table.to_markdown(index=False, floatfmt=".3g"), flush=True)
