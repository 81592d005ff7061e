"""What a tiny run of the real pipeline produces."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from libsvm import svmutil

from perfcast.command_study.timing import CommandSubject
from perfcast.gemm.library import GemmLibrary
from perfcast.layout import ROOT
from perfcast.results.config import Config
from perfcast.selection.selector import Selector
from perfcast.tables import read_facts
from stored_tree import inputs, walk
from working_folder import CONFIG, ODD_NAME, WorkingFolder


def test_timings(finished):
    timings = pd.read_parquet(finished.results / "gemm/local/timings.parquet")
    assert list(timings) == ["m", "k", "n", "precision", "algorithm", "trial", "seconds", "split"]
    assert set(timings.algorithm) in ({"mkl", "carma"}, {"openblas", "carma"})
    assert timings.groupby(["precision", "split"]).size().tolist() == [12 * 4, 27 * 4] * 2
    assert timings.seconds.between(1e-9, 1).all()
    assert read_facts(finished.results / "gemm/local/timings.parquet")["machine"]["threads"] >= 1


def test_stored_models_give_the_stored_predictions_and_the_reported_accuracy(finished):
    folder = finished.results / "gemm/local"
    chosen = pd.read_parquet(folder / "predictions.parquet").query("precision == 'float64'")
    model = svmutil.svm_load_model(str(folder / "paper/float64-weighted.libsvm"))
    labels = svmutil.svm_predict([], chosen[["m", "k", "n"]].to_numpy(float), model, "-q")[0]
    assert (chosen.chosen == "carma").tolist() == [label == 1 for label in labels]

    test = pd.read_parquet(folder / "timings.parquet").query("precision == 'float64' and split == 'test'")
    fastest = test.sort_values("seconds").drop_duplicates(["m", "k", "n"]).merge(chosen)
    accuracy = pd.read_csv(finished.results / "figures/gemm-float64-table-II.csv")["Accuracy (%)"]
    assert accuracy.tolist() == pytest.approx([100 * (fastest.algorithm == fastest.chosen).mean(), 86.8, 87.0, 84.6])


def test_the_library_follows_its_stored_decision(finished):
    folder = finished.results / "gemm/local"
    library, decision = GemmLibrary(folder / "libperfcast_gemm.so"), json.loads((folder / "decision.json").read_text())
    shapes = pd.read_parquet(folder / "portfolio-float64/selector/predictions.parquet")
    for shape, values in zip(shapes.itertuples(), inputs(shapes), strict=True):
        chosen = library.choice(
            int(shape.m), int(shape.k), int(shape.n), "float64", shape.transpose_a > 0, shape.transpose_b > 0
        )
        assert chosen == walk(decision["float64"]["tree"], values)
    assert library.matmul(np.ones((90, 70)), np.ones((70, 80))).tolist() == [[70] * 80] * 90


def test_a_study_of_the_users_commands(finished):
    folder = finished.results / "studies/my sort/local/selector"
    assert Selector.load(folder).predict({"size": [10, 90]}).tolist() == ["rising", "flat"]
    assert json.loads((folder / "metrics.json").read_text())["noise_floor"]["value"] == 0
    assert re.search(
        r"rising where size ≤ (4\d|5\d) .*\n.*flat where size >", (finished.results / "summary.txt").read_text()
    )


@pytest.mark.parametrize("example", ["qr", "sparse"])
def test_the_examples_commands_work(example, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    (study,) = Config.parse(yaml.safe_load((ROOT / f"examples/{example}.yaml").read_text())).studies
    subject = CommandSubject(study.model_copy(update={"cwd": ROOT}), {})
    subject.prepare({"rows": 9000, "columns": 16, "size": 100, "density": 0.1, "pattern": "blocks"})
    assert all(0 < subject.trial(name) < 10 for name in subject.algorithms)


def test_miss_tables(finished):
    for workload in CONFIG["cache"]["workloads"]:
        table = pd.read_parquet(finished.results / "cache/misses" / f"{workload['name']}.parquet")
        assert len(table) == 150 * 3 * (19 + 16 + 13 + 4)  # the default sizes, and those of the partition
        assert (table.instructions == 20_000).all()
        assert (table.misses <= table.accesses).all()
        assert (table.groupby(["window", "stream", "line_bytes"]).misses.diff().dropna() <= 0).all()


def test_scores(finished):
    scores = pd.read_parquet(finished.results / "cache/scores.parquet")
    assert list(scores) == ["series", "model", "log_likelihood", "low", "high", "gain", "gain_low", "gain_high"]
    means = scores.pivot(index="series", columns="model", values="log_likelihood")
    assert set(means.index) == {"gzip", ODD_NAME, "jdeps"}
    assert {"uniform", "marginal", "delta", "ngram", "lstm", "wavenet", "samplernn", "mixer"} == set(means)
    assert np.allclose(means.uniform, -np.log(256))
    assert (means.marginal > means.uniform).all()
    assert ((scores.low <= scores.log_likelihood) & (scores.log_likelihood <= scores.high)).all()


def test_partitioning_and_variation(finished):
    misses = pd.read_parquet(finished.results / "cache/partitioning.parquet").set_index("policy").misses
    assert misses.oracle == misses.min() > 0
    assert {"equal", "best_fixed", "last_window", "forecast"} < set(misses.index)
    (runs,) = pd.read_parquet(finished.results / "cache/variation.parquet").itertuples()
    assert (runs.series, runs.windows) == ("gzip", 150)
    assert runs.same_bin > 0.9


def test_the_report_has_both_papers_parts_and_keeps_names_as_text(finished):
    page = (finished.results / "report.html").read_text()
    assert re.findall(r"<(?:figcaption|summary)>Table (\w+)\.", page) == ["I", "II", "III", "IV", "V", "VI"] * 2
    assert re.findall(r"<(?:figcaption|summary)>Figure (\d)\.", page) == [*"1234567" * 2, *"1234"]
    assert "quick study of GEMM" in page
    assert "quick study of miss rates" in page
    assert "$odd$ &amp; &#39;name&#39;, &#34;$(touch owned)&#34;" in page
    assert "<b>" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert "'=<b>C" in pd.read_csv(finished.results / "figures/workloads.csv").Group.tolist()


def test_the_report_opens_with_findings_that_need_no_jargon(finished):
    page = (finished.results / "report.html").read_text()
    opening = page[page.index('id="findings"') : page.index('id="caveats"')]
    assert opening.count('class="finding"') == opening.count("See the evidence") == opening.count("<table") >= 7
    assert not re.search(r"\bnats?\b|likelihood|-t\d|oracle|SVM", opening)


def test_the_run_ends_with_its_answers(finished):
    ending = finished.printed[finished.printed.rindex("steps (100%) done") :]
    assert "LD_PRELOAD=$PWD/results/default/gemm/local/libperfcast_gemm.so PROGRAM" in ending
    assert "The report is results/default/report.html" in ending


def test_a_second_run_has_nothing_to_do(finished):
    assert "Nothing to be done" in finished.snakemake().stdout


def test_a_bad_config_starts_no_job(tmp_path):
    workdir = WorkingFolder.create(tmp_path / "study", {"gemm": {"timing": {"trails": 3}}})
    done = workdir.snakemake(check=False)
    assert done.returncode != 0
    assert "gemm.timing.trails: unknown key" in done.stdout
    assert "Traceback" not in done.stdout
    assert not (workdir.folder / "results").exists()


def test_lackey_through_the_workflow(tmp_path):
    cache = {**CONFIG["cache"], "tracer": "lackey", "max_instructions": 800_000, "forecast": {"models": ["delta"]}}
    workdir = WorkingFolder.create(
        tmp_path / "study",
        {"cache": {**cache, "partition": None, "mixer_variants": [], "workloads": cache["workloads"][:1]}},
    )
    workdir.snakemake("--cores", "1")
    facts = read_facts(workdir.results / "cache/misses/gzip.parquet")
    assert (facts["tracer"], facts["processes"][0]["instructions"]) == ("lackey", 800_000)
    assert "from the lackey tracer" in (workdir.results / "report.html").read_text()


def test_planning_imports_neither_torch_nor_numba():
    script = "import sys, perfcast.pipeline.jobs; print({'torch', 'numba', 'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
