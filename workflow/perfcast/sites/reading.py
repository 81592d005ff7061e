"""Read a profile back from its folder."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast.cache.levels import CAUSES, Level
from perfcast.errors import PerfcastError, reading_stored
from perfcast.sites import file_names

COUNTS = ["accesses", "misses", *CAUSES]
_SITE = ["process", "object", "function", "file", "line", "kind", "level"]


def _table(path: Path, columns: list[str]) -> pd.DataFrame:
    if not path.is_file():
        raise PerfcastError(f"{path} is missing: get the whole profile again, or make it again")
    with reading_stored(path):
        return pd.read_parquet(path, columns=columns)


@dataclass(frozen=True)
class Profile:
    """The timeline and the curves are read when they are first used."""

    folder: Path
    summary: dict[str, Any]
    levels: tuple[Level, ...]
    sites: pd.DataFrame

    @cached_property
    def timeline(self) -> pd.DataFrame:
        return _table(self.folder / file_names.TIMELINE, [*_SITE[:3], "period", "level", "misses"])

    @cached_property
    def curves(self) -> pd.DataFrame:
        return _table(self.folder / file_names.CURVES, [*_SITE[:3], "cache_bytes", "misses"])


def _summary(folder: Path) -> dict[str, Any]:
    path = folder / file_names.SUMMARY
    if not folder.exists():
        raise PerfcastError(f"{folder} does not exist: name a folder that `perfcast profile` wrote")
    if not path.is_file():
        hint = ". For results folders, use `perfcast compare`" * (folder / "manifest.json").is_file()
        raise PerfcastError(f"{folder} is not a folder that `perfcast profile` wrote: it has no {path.name}{hint}")
    with reading_stored(path):
        summary = json.loads(path.read_bytes())
        if not isinstance(summary, dict) or "format_version" not in summary:
            raise PerfcastError(f"{path} is not the summary of a profile: name a folder that `perfcast profile` wrote")
        if summary["format_version"] > file_names.FORMAT_VERSION:
            raise PerfcastError(f"{folder} is a profile in format {summary['format_version']}: upgrade perfcast")
        if missing := {"title", "levels", "processes", "stopped"} - set(summary):
            raise ValueError(f"it lacks {', '.join(sorted(missing))}")
    return summary


def read_profile(folder: str | Path) -> Profile:
    """Refuses a profile whose sites don't add up to its summary."""
    folder = Path(folder)
    summary, sites = _summary(folder), _table(folder / file_names.SITES, _SITE + COUNTS)
    with reading_stored(folder / file_names.SUMMARY):
        levels = tuple(
            Level(level["name"], *(int(level[key]) for key in Level._fields[1:])) for level in summary["levels"]
        )
        if not all(level.sets > 0 for level in levels):
            raise ValueError("a level has no sets")
        stated = {level["name"]: [level[key] for key in COUNTS] for level in summary["levels"] if level["accesses"]}
    with reading_stored(folder / file_names.SITES):
        added = {name: totals.tolist() for name, totals in sites.groupby("level")[COUNTS].sum().iterrows()}
    if added != stated:
        raise PerfcastError(
            f"the counts in {folder / file_names.SITES} don't add up to those in {file_names.SUMMARY}: one of the two"
            " has been changed. Get the profile again, or make it again"
        )
    return Profile(folder, summary, levels, sites)
