"""A job as a JSON file beside its log. Users' text thus never passes through a shell, and a node plans nothing.

A finished job leaves a mark: a digest of its fingerprint, inputs and outputs. It is up to date while that holds,
whatever the files' times are and whether or not .snakemake/ is there.

`python -m perfcast.pipeline.recipe FILE` runs one outside Snakemake.
"""

import ctypes
import fcntl
import importlib
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, validate_call

from perfcast.errors import PerfcastError, reported
from perfcast.output import whole_file
from perfcast.pipeline import fingerprint
from perfcast.pipeline.job import Job, Needs

_SET_PARENT_DEATH_SIGNAL = 1


class Recipe(BaseModel):
    function: str
    arguments: dict[str, Any]
    inputs: list[Path]
    outputs: dict[str, Path]
    sources: dict[Path, str]
    fingerprint: str
    is_measurement: bool
    mark: Path
    needs: Needs

    @classmethod
    def of(cls, job: Job, mark: Path) -> Self:
        shared = {name: getattr(job, name) for name in cls.model_fields.keys() - {"sources", "mark"}}
        return cls(**shared, sources={path: fingerprint.of_path(path) for path in job.sources}, mark=mark)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def save(self, path: Path) -> None:
        with whole_file(path) as staged:
            staged.write_text(self.model_dump_json(indent=1), "utf-8")

    def _state(self) -> str:
        made_from = [] if self.is_measurement else [self.fingerprint, *map(fingerprint.of_path, self.inputs)]
        return fingerprint.of_value([*made_from, *map(fingerprint.of_path, self.outputs.values())])

    def is_up_to_date(self) -> bool:
        paths = [self.mark, *self.inputs, *self.outputs.values()]
        return all(map(Path.exists, paths)) and self.mark.read_text() == self._state()

    def run(self) -> None:
        if self.is_measurement and all(map(Path.exists, self.outputs.values())):
            return  # a job that outlived an earlier workflow has made it
        for path, digest in self.sources.items():
            if fingerprint.of_path(path) != digest:
                raise PerfcastError(
                    f"{path} changed after the workflow started: run it again. If a command writes that file, list it"
                    " under writes"
                )
        self.mark.unlink(missing_ok=True)
        module, _, name = self.function.rpartition(".")
        validate_call(getattr(importlib.import_module(f"perfcast.{module}"), name))(**self.arguments, **self.outputs)
        fingerprint.of_path.cache_clear()
        with whole_file(self.mark) as staged:
            staged.write_text(self._state())


def main(path: Path) -> None:
    # An orphan would go on beside the next run's timing.
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGTERM)
    with path.with_suffix(".lock").open("w") as lock:
        with suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)  # a cluster's jobs outlive a killed workflow
        Recipe.load(path).run()


if __name__ == "__main__":
    with reported():
        main(Path(sys.argv[1]))
