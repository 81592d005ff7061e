"""Score every model on a user's series, and train a forecaster to keep."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from perfcast import machine
from perfcast.forecast.fitting import checkpoint_of, fit
from perfcast.forecast.scores import score
from perfcast.forecast.series import Series
from perfcast.forecast.settings import ForecastSettings, SeriesSettings
from perfcast.forecast.sources import read_rates
from perfcast.output import whole_folder


def forecast(
    sources: Sequence[str | Path],
    output: str | Path,
    which: SeriesSettings | None = None,
    settings: ForecastSettings | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Write scores.parquet, models/ and, if the mixer is among the models, forecaster/. Returns the scores."""
    settings, output = settings or ForecastSettings(), Path(output).resolve()
    rates = read_rates([Path(source) for source in sources], which or SeriesSettings())
    all_series = [Series.from_rates(name, own, settings.split) for name, own in rates.items()]

    def resume(name: str) -> Path:
        return checkpoint_of(output.with_name(f"{output.name}-{name}"))

    with whole_folder(output) as folder:
        models = {model: folder / "models" / model for model in settings.models}
        jobs = [
            delayed(fit)(model, all_series, settings, seed, own, (), resume(model)) for model, own in models.items()
        ]
        if "mixer" in models:
            from perfcast.forecast.outlook import fit_forecaster

            jobs.append(
                delayed(fit_forecaster)(all_series, settings, seed, folder / "forecaster", resume("forecaster"))
            )
        has_networks = any(hasattr(settings, model) for model in models)
        Parallel(min(machine.usable_cpus(), len(jobs)) if has_networks else 1)(reversed(jobs))  # the longest first
        return score(list(models.items()), folder / "scores.parquet")
