"""A job as a JSON file beside its log. Users' text thus never passes through a shell, and a node plans nothing.

A finished job leaves a mark: a digest of its fingerprint and inputs, and one of each file that it wrote. It is up to
date while those hold, whatever the files' times are and whether or not .snakemake/ is there.

`python -m perfcast.pipeline.recipe FILE [LOG]` runs one outside Snakemake.
"""

import fcntl
import importlib
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, validate_call

from perfcast.errors import PerfcastError, if_interrupted, reported
from perfcast.output.files import whole_file, write_json
from perfcast.pipeline import fingerprint
from perfcast.pipeline.job import Job, Needs
from perfcast.pipeline.locks import using_the_machine
from perfcast.system.processes import end_with_parent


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

    def _made_from(self) -> str:
        parts = [] if self.is_measurement else [self.fingerprint, *map(fingerprint.of_path, self.inputs)]
        return fingerprint.of_value(parts)

    def _marked(self) -> dict[str, Any]:
        """Empty unless the job has finished. Version 0.1's marks, which are a bare digest, count for nothing."""
        text = self.mark.read_text() if self.mark.exists() else ""
        return json.loads(text) if text.startswith("{") else {}

    def written(self) -> dict[Path, str]:
        """The digest of each file that the job wrote when it last finished."""
        named = self._marked().get("written", {})
        return {Path(os.path.normpath(self.mark.parent / name)): digest for name, digest in named.items()}

    def is_up_to_date(self) -> bool:
        written = self.written()
        return (
            all(map(Path.exists, [*self.inputs, *self.outputs.values(), *written]))
            and self._marked().get("made_from") == self._made_from()
            and all(fingerprint.of_path(path) == digest for path, digest in written.items())
        )

    def run(self) -> None:
        if self.is_measurement and all(map(Path.exists, self.outputs.values())):
            return  # a job that outlived an earlier workflow has made it
        for path, digest in self.sources.items():
            if fingerprint.of_path(path) != digest:
                raise PerfcastError(
                    f"{path} changed after the workflow started: run it again. If a command writes that file, list it"
                    " under writes"
                )
        write_json(self.mark, {})
        module, _, name = self.function.rpartition(".")
        validate_call(getattr(importlib.import_module(f"perfcast.{module}"), name))(**self.arguments, **self.outputs)
        fingerprint.of_path.cache_clear()
        files = [file for output in self.outputs.values() for file in fingerprint.files_in(output)]
        written = {os.path.relpath(file, self.mark.parent): fingerprint.of_path(file) for file in files}
        write_json(self.mark, {"made_from": self._made_from(), "written": written})


def main(path: Path, log: Path | None = None) -> None:
    end_with_parent(os.getppid(), signal.SIGTERM)  # an orphan would go on beside the next run's timing
    with path.with_suffix(".lock").open("w") as lock:
        with suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(lock, fcntl.LOCK_EX)  # a cluster's jobs outlive a killed workflow
        recipe = Recipe.load(path)
        with using_the_machine(alone=recipe.needs.cpus is None):
            if log:  # only now, so that the terminal is told of a wait
                with log.open("wb") as file:
                    for stream in (sys.stdout, sys.stderr):
                        os.dup2(file.fileno(), stream.fileno())
            recipe.run()


if __name__ == "__main__":
    with reported(), if_interrupted("the job is unfinished"):
        main(*map(Path, sys.argv[1:3]))
