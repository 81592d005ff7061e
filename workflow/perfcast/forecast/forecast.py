"""Score every model on a user's series."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.forecast.fitting import fit
from perfcast.forecast.scores import score
from perfcast.forecast.series import from_miss_tables
from perfcast.forecast.settings import ForecastSettings, SeriesSettings
from perfcast.output import whole_folder


def forecast(
    sources: Sequence[str | Path],
    output: str | Path,
    which: SeriesSettings | None = None,
    settings: ForecastSettings | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Fit the models to miss tables, each named after its file. Writes and returns the scores."""
    settings, paths = settings or ForecastSettings(), [Path(source) for source in sources]
    name, count = Counter(path.stem for path in paths).most_common(1)[0]
    if count > 1:
        raise PerfcastError(f"{count} series are named {name}: give their files different names")
    all_series = from_miss_tables({path.stem: path for path in paths}, which or SeriesSettings(), settings.split)
    with whole_folder(Path(output)) as folder:
        for model in settings.models:
            fit(model, all_series, settings, seed, folder / "models" / model)
        return score({model: folder / "models" / model for model in settings.models}, folder / "scores.parquet")
