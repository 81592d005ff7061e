"""A job as a JSON file, so that users' text never passes through a shell. Every rule's command runs one.

`python -m perfcast.pipeline.recipe FILE [LOG]` runs one outside Snakemake too.
"""

import inspect
import json
import os
import signal
import sys
from annotationlib import Format
from contextlib import ExitStack, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, validate_call

from perfcast.errors import PerfcastError, if_interrupted, reported
from perfcast.output.files import copy_file, write_json
from perfcast.pipeline import fingerprint
from perfcast.pipeline.locks import file_lock, using_the_machine
from perfcast.results.paths import Results
from perfcast.system import interpreter
from perfcast.system.processes import end_with_parent

Files = dict[str, Path | list[Path]]  # by their names in a rule


def flattened(files: Files) -> list[Path]:
    return [path for paths in files.values() for path in (paths if isinstance(paths, list) else [paths])]


class Mark(NamedTuple):
    """What a finished job was made from, and what it wrote. It lies among the results, and travels with them."""

    path: Path

    @classmethod
    def of(cls, first_output: Path, results: Results) -> Self:
        return cls(results.marks / fingerprint.of_value(os.path.relpath(first_output, results.root)))

    def read(self) -> dict[str, Any]:
        """Empty unless the job has finished."""
        with suppress(FileNotFoundError, ValueError, TypeError):
            return dict(json.loads(self.path.read_bytes()))
        return {}

    def written(self) -> dict[Path, str]:
        """The digest of each file that the job wrote."""
        named = self.read().get("written", {})
        return {Path(os.path.normpath(self.path.parent / name)): digest for name, digest in named.items()}

    def save(self, made_from: str, outputs: list[Path]) -> None:
        files = [file for output in outputs for file in fingerprint.files_in(output)]
        written = {os.path.relpath(file, self.path.parent): fingerprint.of_path(file) for file in files}
        write_json(self.path, {"made_from": made_from, "written": written})


class Recipe(BaseModel):
    """The function gets the params and outputs as keyword arguments, and those of the inputs that it has names for."""

    function: str
    params: dict[str, Any]
    inputs: Files
    outputs: Files
    fingerprint: str
    mark: Mark
    ledger: tuple[Path, Path] | None = None  # as it is planned, and where it belongs
    # The rest is for measurements.
    link: Path | None = None
    sources: dict[Path, str] = {}
    is_timing: bool = False
    refusal: str | None = None

    def _made_from(self) -> str:
        return fingerprint.of_value([self.fingerprint, *map(fingerprint.of_path, flattened(self.inputs))])

    def is_marked(self) -> bool:
        """Whether the outputs are whole, and were made with this fingerprint from the inputs as they are now."""
        is_whole = all(map(Path.exists, [*flattened(self.inputs), *flattened(self.outputs), *self.mark.written()]))
        return is_whole and self.mark.read().get("made_from") == self._made_from()

    def _call(self) -> None:
        if self.refusal:
            raise PerfcastError(self.refusal)
        for path, digest in self.sources.items():
            if fingerprint.of_path(path) != digest:
                raise PerfcastError(f"{path} changed after the workflow started: run it again")
        made_from, function = self._made_from(), resolve_name(self.function)
        parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
        inputs = {name: paths for name, paths in self.inputs.items() if name in parameters}
        write_json(self.mark.path, {})
        validate_call(function)(**self.params, **inputs, **self.outputs)
        self.mark.save(made_from, flattened(self.outputs))

    def run(self) -> None:
        if self.ledger and self.ledger[0].exists():  # which it does while the workflow lives
            copy_file(*self.ledger)
        first_output = flattened(self.outputs)[0]
        if not (self.link and first_output.exists()):  # a stored measurement is never made again
            self._call()
        if self.link:
            link_to(first_output, self.link)


def link_to(shard: Path, link: Path) -> None:
    """Make the link exist if the shard does, and only then."""
    if not shard.exists() or os.path.realpath(link) != os.path.realpath(shard):
        link.unlink(missing_ok=True)
        if shard.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(shard.absolute())
            os.utime(link, (shard.stat().st_mtime,) * 2, follow_symlinks=False)  # else it would seem a new input


def main(path: Path, log: Path | None = None) -> None:
    end_with_parent(os.getppid(), signal.SIGTERM)  # an orphan would go on beside the next run's timing
    interpreter.suit_large_imports()
    recipe = Recipe.model_validate_json(path.read_bytes())
    with ExitStack() as locks:
        if log:
            copy_file(path, Path(f"{log}.json"))
            locks.enter_context(file_lock(Path(f"{log}.lock")))  # a cluster's jobs outlive a killed workflow
        locks.enter_context(using_the_machine(alone=recipe.is_timing))
        if log:  # only now, so that the terminal is told of a wait
            with log.open("wb") as file:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(file.fileno(), stream.fileno())
        recipe.run()
    interpreter.prepare_to_exit()


if __name__ == "__main__":
    with reported(), if_interrupted("the job is unfinished"):
        main(*map(Path, sys.argv[1:3]))
