"""A job is one call of a package function. Its recipe, a JSON file, holds the function's name and arguments.

Users' text thus never passes through a shell, and whether a job is up to date never depends on .snakemake/:

- A measurement's file is named after its fingerprint. It is made once, and never replaced.
- Any other job leaves a mark of the fingerprint that it last ran with. While that mark doesn't match, its
  recipe is kept newer than its outputs, so Snakemake runs it.

`python -m perfcast.pipeline.job RECIPE` runs one outside Snakemake.
"""

import importlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import validate_call
from pydantic_core import to_jsonable_python

from perfcast.errors import reported
from perfcast.output import write_json
from perfcast.pipeline import fingerprint

Key = tuple[str, ...]  # a rule, and the values of its wildcards
_DONE = ".done"


@dataclass
class Job:
    function: str  # such as "gemm.paper.evaluate"
    arguments: dict[str, Any]
    outputs: dict[str, Path] = field(default_factory=dict)  # arguments too, but no part of the fingerprint
    needs: Sequence[Path] = ()  # other jobs' outputs
    sources: Sequence[Path] = ()  # further files whose contents decide the result
    facts: object = None  # and anything else that does
    is_measurement: bool = False

    @cached_property
    def fingerprint(self) -> str:
        code = fingerprint.of_code(f"perfcast.{self.function.rpartition('.')[0]}")
        return fingerprint.of_value(
            [self.function, self.arguments, code, [*map(fingerprint.of_path, self.sources)], self.facts]
        )

    def write_recipe(self, folder: Path) -> tuple[Path, bool]:
        """The recipe's path, and whether its age is to be ignored."""
        recipe = folder / f"{self.fingerprint}.json"
        content = to_jsonable_python({"function": self.function, "arguments": self.arguments | self.outputs})
        if not recipe.exists() or json.loads(recipe.read_text()) != content:
            write_json(recipe, content)
        is_settled = self.is_measurement or recipe.with_suffix(_DONE).exists()
        if not is_settled:
            recipe.touch()
        return recipe, is_settled


def run(recipe: Path) -> None:
    for mark in recipe.parent.glob(f"*{_DONE}"):
        mark.unlink()
    content = json.loads(recipe.read_text())
    module, _, name = content["function"].rpartition(".")
    validate_call(getattr(importlib.import_module(f"perfcast.{module}"), name))(**content["arguments"])
    recipe.with_suffix(_DONE).touch()


if __name__ == "__main__":
    with reported():
        run(Path(sys.argv[1]))
