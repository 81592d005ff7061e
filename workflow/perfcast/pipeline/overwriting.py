"""Snakemake deletes a job's outputs before it starts the job, so nothing of the user's may be among them."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from perfcast.errors import PerfcastError
from perfcast.output.folders import replaceable
from perfcast.output.name_lists import listed
from perfcast.pipeline import fingerprint
from perfcast.pipeline.recipe import Recipe, flattened
from perfcast.results import manifest
from perfcast.results.paths import Results


def _unaccounted(recipe: Recipe, results: Results, in_manifest: dict[Path, str]) -> Iterator[Path]:
    """The files at or under a job's outputs that are not as perfcast left them."""
    written = recipe.mark.written()
    for output in flattened(recipe.outputs):
        if output.is_symlink():
            yield output
            continue
        files = fingerprint.files_in(output)
        unknown = [
            path
            for path in files
            if not path.is_file() or fingerprint.of_path(path) not in (written.get(path), in_manifest.get(path))
        ]
        if unknown and not written:  # the job was killed, is from an older release, or ran elsewhere
            if output.is_dir():
                recognised = replaceable(output) | replaceable(results.root)
                unknown = [path for path in unknown if path not in recognised]
            elif recipe.mark.path.exists() or output == results.manifest:  # the job had begun, or the plan has read it
                unknown = []
        yield from unknown


@cache
def _in_manifest(results: Results) -> dict[Path, str]:
    return manifest.made_by_perfcast(results.root) if results.manifest.exists() else {}


def refuse_to_overwrite(recipe: Recipe, results: Results) -> None:
    """Only Snakemake knows whether the job will run, so this refuses even if it won't."""
    if found := list(_unaccounted(recipe, results, _in_manifest(results))):
        raise PerfcastError(
            "Snakemake would delete files that perfcast didn't write, or that have changed since:"
            f" {listed(map(str, found))}. Move them elsewhere, or delete them"
        )


def rescue(recipe: Recipe, results: Results) -> None:
    """Once the workflow is running it is too late to refuse, so what the user has put there since is moved aside."""
    if recipe.mark.path.exists() and not recipe.mark.read():  # an attempt has begun, so Snakemake has been there
        return
    fingerprint.of_path.cache_clear()
    if found := list(_unaccounted(recipe, results, _in_manifest(results))):
        results.user.mkdir(exist_ok=True)
        folder = Path(mkdtemp(prefix="moved-", dir=results.user))
        for path in found:
            os.renames(path, folder / path.relative_to(results.root))
        print(f"perfcast: moved {listed(map(str, found))} to {folder}, as Snakemake would delete them", file=sys.stderr)
