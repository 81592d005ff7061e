"""Several seeds, the mixer on bins, and all six series, through the workflow."""

import pandas as pd
import pytest

from working_folder import CONFIG, WorkingFolder


def test_each_fit_is_of_its_own_seed_input_and_series(tmp_path):
    forecast = {"models": ["marginal", "lstm", "mixer"], "lstm": {"steps": 3}, "mixer": {"steps": 3}, "horizon": 1}
    cache = {"window": 20_000, "max_instructions": 3_000_000, "workloads": CONFIG["cache"]["workloads"][1:2]}
    cache |= {"forecast": forecast, "seeds": 2, "mixer_variants": ["rounded"]}
    folder = WorkingFolder.create(tmp_path / "study", {"cache": cache})
    said = " ".join(folder.snakemake().stdout.split())
    assert "Given only the rounded rates that lstm reads" in said
    assert "1 program and 2 seeds." in said
    by_seed = pd.read_parquet(folder.results / "cache/scores_by_seed.parquet").set_index(["model", "repeat"])
    assert by_seed.log_likelihood.nunique() == len(by_seed) == 6
    means = pd.read_parquet(folder.results / "cache/scores.parquet").set_index("model").log_likelihood
    assert means["lstm"] == pytest.approx(by_seed.log_likelihood["lstm"].mean())

    folder.change({"cache": {"forecast": {"models": ["marginal"]}, "mixer_variants": [], "score_other_series": True}})
    folder.snakemake()
    every = pd.read_parquet(folder.results / "cache/scores_by_series.parquet").set_index(["stream", "line_bytes"])
    assert every.log_likelihood.nunique() == len(every) == 6
    assert every.log_likelihood["data", 64] == means["marginal"]
    assert len(pd.read_csv(folder.results / "figures/likelihood-by-stream.csv")) == 6
