"""The work of `perfcast forecast`: fit and score every model on a user's series, and write it all in one folder."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from perfcast.errors import if_interrupted
from perfcast.forecast import checkpoint_paths
from perfcast.forecast.file_names import NETWORK_FILES, OUTCOMES
from perfcast.forecast.model_fitting import fit
from perfcast.forecast.perf_events import Pair
from perfcast.forecast.scores import LIKELIHOODS, score
from perfcast.forecast.series import MIN_WINDOWS, Series
from perfcast.forecast.settings import MODELS, NETWORKS, ForecastSettings, SeriesSettings
from perfcast.forecast.sources import print_note, read_sources
from perfcast.forecast.times import times_of
from perfcast.output.folders import Contents, whole_folder
from perfcast.system import machine
from perfcast.system.processes import end_with_parent
lazy from perfcast.forecast.device import choose_device  # torch takes seconds to import
lazy from perfcast.forecast.forecaster_fitting import fit_forecaster


class Scored(NamedTuple):
    folder: Path
    rates: dict[str, np.ndarray]
    scores: pd.DataFrame
    notes: list[str]  # on how the sources were read


def _contents(models: Sequence[str]) -> Contents:
    names = ["scores.parquet", *(f"models/{model}/{LIKELIHOODS}" for model in models)]
    names += [f"models/{model}/{name}" for model in models if model in NETWORKS for name in NETWORK_FILES]
    names += [f"forecaster/{name}" for name in (*NETWORK_FILES, OUTCOMES) if "mixer" in models]
    return Contents("forecast", tuple(names))


def _fit_all(
    all_series: list[Series], settings: ForecastSettings, seed: int, folder: Path, checkpoints: dict[str, Path]
) -> pd.DataFrame:
    has_networks = any(model in NETWORKS for model in settings.models)
    if has_networks and settings.device != "cpu":
        # The choice is made here, so that the reason for it is printed once and not by every fit.
        settings = settings.model_copy(update={"device": choose_device(settings.device)})
    models = {model: folder / "models" / model for model in settings.models}
    jobs = [
        delayed(fit)(model, all_series, settings, seed, output, (), checkpoints[model])
        for model, output in models.items()
    ]
    if "mixer" in models:
        jobs.append(
            delayed(fit_forecaster)(all_series, settings, seed, folder / "forecaster", checkpoints["forecaster"])
        )
    workers = min(machine.usable_cpus(), len(jobs)) if has_networks else 1
    with if_interrupted("nothing was written but checkpoints, from which the same command goes on"):
        try:
            Parallel(workers, initializer=end_with_parent, initargs=(os.getpid(),))(reversed(jobs))  # the longest first
        except BaseException:
            # joblib warns of a leaked semaphore if Python exits while this thread of its own is still freeing one.
            for thread in threading.enumerate():
                if thread.name == "QueueFeederThread":
                    thread.join(1)
            raise
    return score(list(models), list(models.values()), folder / "scores.parquet")


@contextmanager
def forecasting(
    sources: Sequence[Path],
    output: Path,
    which: SeriesSettings,
    settings: ForecastSettings,
    seed: int,
    further_files: Sequence[str] = (),
    events: Sequence[Pair] = (),
) -> Iterator[Scored]:
    """As `forecast`. The block may add `further_files` to the folder, before all of it appears at `output`."""
    with (
        checkpoint_paths.for_fits(output, (*MODELS, "forecaster")) as checkpoints,
        whole_folder(output, _contents(settings.models).including(*further_files), sources) as folder,
    ):
        notes: list[str] = []
        read = read_sources(sources, which, events, MIN_WINDOWS, notes.append, "mixer" in settings.models)
        for note in notes:
            print_note(note)
        if any(source.context for source in read.values()):
            notes.append("Of a miss table, the mixer also reads other caches' misses and any record of which code ran")
        rates = {name: source.rates.to_numpy() for name, source in read.items()}
        all_series = [
            Series.from_rates(name, rates[name], settings.split, times_of(source.rates), source.context)
            for name, source in read.items()
        ]
        yield Scored(folder, rates, _fit_all(all_series, settings, seed, folder, checkpoints), notes)


def forecast(
    sources: Sequence[str | Path],
    output: str | Path,
    which: SeriesSettings | None = None,
    settings: ForecastSettings | None = None,
    seed: int = 0,
    events: Sequence[Pair] = (),
) -> pd.DataFrame:
    """Write scores.parquet, models/ and, if the mixer is among the models, forecaster/. Returns the scores."""
    which, settings = which or SeriesSettings(), settings or ForecastSettings()
    with forecasting([*map(Path, sources)], Path(output), which, settings, seed, events=events) as scored:
        return scored.scores
