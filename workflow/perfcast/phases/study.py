"""From a study's miss tables and fitted models to its tables of phases, surprise and traits."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfcast.cache.reading import code_mix
from perfcast.cache.summary import summarise
from perfcast.forecast.scores import LIKELIHOODS
from perfcast.forecast.settings import SeriesSettings
from perfcast.phases import traits as measure
from perfcast.phases.clustering import find_phases, points_of
from perfcast.phases.correlation import correlations
from perfcast.phases.functions import phase_functions as functions_behind
from perfcast.phases.surprise import Split, at_changes, split_surprise
from perfcast.tables import write_table

_FUNCTION_COLUMNS = ["phase", "object", "function", "share", "share_elsewhere"]


class Findings(NamedTuple):
    traits: dict[str, float]
    phases: np.ndarray | None = None  # of each whole window, if the table has a mix of code
    functions: pd.DataFrame | None = None


def examine(table: Path, which: SeriesSettings, seed: int = 0) -> Findings:
    """The traits and phases of one miss table's series."""
    summary = summarise(table, which.process, (which.stream, which.line_bytes, which.cache_bytes), working_sets=True)
    assert summary.working_sets is not None
    curves, windows = summary.curves, len(summary.rates)
    curve = curves[(curves.stream == which.stream) & (curves.line_bytes == which.line_bytes)].set_index("cache_bytes")
    found = {
        "code_bytes": summary.working_sets["instr", curves.line_bytes.min()].iloc[:windows].median(),
        "periodicity": measure.periodicity(summary.rates.to_numpy()),
        "curve_slope": measure.curve_slope(curve.misses.sort_index(), which.cache_bytes),
        "miss_ratio": curve.miss_ratio[which.cache_bytes],
    }
    if not windows or (mix := code_mix(table, summary.image["process"])) is None:
        return Findings(found)
    phases = find_phases(points_of(mix, windows), seed)
    found |= {"functions": measure.functions_in_a_window(mix, windows), "phase_windows": measure.phase_windows(phases)}
    return Findings(found, phases, functions_behind(mix, phases))


def _stacked(frames: dict[str, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    named = [frame.assign(series=name) for name, frame in frames.items()]
    return (pd.concat(named) if named else pd.DataFrame()).reindex(columns=["series", *columns])


def _surprise(likelihoods: pd.DataFrame, phases: dict[str, np.ndarray]) -> pd.DataFrame:
    changes = {name: at_changes(found) for name, found in phases.items()}
    rows = [
        (name, model, *split_surprise(changes[name][scored.window], scored.log_likelihood.to_numpy()))
        for (model, name), scored in likelihoods.groupby(["model", "series"], sort=False)
        if name in changes
    ]
    return pd.DataFrame(rows, columns=["series", "model", *Split._fields])


def write_tables(
    workloads: list[str],
    programs: list[str],
    tables: list[Path],
    models: list[str],
    folders: list[Path],
    which: SeriesSettings,
    seed: int,
    phases: Path,
    phase_functions: Path,
    surprise: Path,
    traits: Path,
    trait_correlations: Path,
) -> None:
    """Traits are set against the scores of one model for all workloads: the best on average."""
    findings = {name: examine(table, which, seed) for name, table in zip(workloads, tables, strict=True)}
    phased = {name: found.phases for name, found in findings.items() if found.phases is not None}
    by_window = {
        name: pd.DataFrame({"window": np.arange(len(found)), "phase": found}) for name, found in phased.items()
    }
    write_table(phases, _stacked(by_window, ["window", "phase"]))
    write_table(phase_functions, _stacked({name: findings[name].functions for name in phased}, _FUNCTION_COLUMNS))

    likelihoods = pd.concat(
        pd.read_parquet(folder / LIKELIHOODS, columns=["series", "window", "log_likelihood"]).assign(model=model)
        for model, folder in zip(models, folders, strict=True)
    )
    write_table(surprise, _surprise(likelihoods, phased))

    scores = likelihoods.groupby(["model", "series"], sort=False).log_likelihood.mean()
    best = scores.groupby("model", sort=False).mean().idxmax()
    rows = pd.DataFrame(
        {"series": name, "program": program, "model": best, "log_likelihood": scores[best, name]}
        | findings[name].traits
        for name, program in zip(workloads, programs, strict=True)
    ).reindex(columns=["series", "program", "model", "log_likelihood", *measure.TRAITS])
    write_table(traits, rows)
    write_table(trait_correlations, correlations(rows, measure.TRAITS))
