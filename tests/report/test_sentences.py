"""Each sentence of the reports, on an input that was built to make it false."""

import json
import math
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from perfcast.cache.summary import summarise
from perfcast.forecast.forecast import forecast
from perfcast.forecast.forecaster import Forecaster
from perfcast.forecast.settings import ForecastSettings
from perfcast.report.cache import partitioning
from perfcast.report.forecast import forecaster, predictability
from perfcast.report.gemm import kernels, paper, portfolio
from perfcast.report.machines import transfer
from perfcast.report.page.numbers import percent
from perfcast.report.selection import selector
from perfcast.results.paths import Results
from perfcast.tables import read_facts, write_table
from report.wording import said
from small_inputs import write_addresses, write_rates, write_timings

MIB = 2**20


@pytest.fixture
def profiled(tmp_path, in_process):
    def run(addresses, *options):
        trace = write_addresses(tmp_path / "t.hex", addresses)
        return in_process("misses", trace, "-o", "t.parquet", "--report", "out", *options)

    return run


def sweeps(size, count, line=2**16):
    """Large lines keep the trace short."""
    return [*range(0, size, line)] * count


@pytest.mark.parametrize(
    ("addresses", "options", "answer"),
    [
        (sweeps(1536 * MIB, 3), [], "more than 1 GiB, the largest size simulated,"),
        (sweeps(1536 * MIB, 1), [], "512 KiB or less"),
        (sweeps(33 * MIB, 9), [], "between 32 and 64 MiB"),
        (sweeps(33 * MIB, 9), ["--cache-bytes", "3M"], "not known, as only 3 MiB was simulated,"),
        (sweeps(33 * MIB, 9), ["--cache-bytes", "48M"], "48 MiB or less"),
        (
            sweeps(MIB, 99) + sweeps(9 * MIB, 9),
            ["--cache-bytes", "1M,2M,4M,8M"],
            "more than 8 MiB, the largest size simulated,",
        ),
    ],
    ids=["too large", "read once", "a range", "one size", "one that is enough", "a plateau"],
)
def test_cache_is_enough_only_where_misses_level_off(profiled, tmp_path, addresses, options, answer):
    text = profiled(addresses, "--line-bytes", "64K", *options)
    assert f"The cache needed for t.hex is {answer} for data, if it is" in text
    assert ('class="bar"' in (tmp_path / "out/report.html").read_text()) == ("simulated" not in answer)


def test_a_table_without_cold_misses_claims_only_what_it_shows(profiled, in_process, tmp_path):
    """As format version 1 wrote them. One sweep and three over more than the largest cache look alike there."""
    for addresses, answer in (
        (sweeps(1536 * MIB, 3), "not known, as a cache above 1 GiB"),
        (sweeps(33 * MIB, 9), "between 32 and 64 MiB"),
    ):
        profiled(addresses, "--line-bytes", "64K")
        facts = read_facts("t.parquet")
        del facts["processes"][0]["cold_misses"]
        write_table(tmp_path / "old.parquet", pd.read_parquet("t.parquet"), facts)
        assert f"t.hex is {answer}" in in_process("report", "old.parquet", "-o", "out")


def test_the_kind_of_cache_is_named_with_each_figure(profiled):
    strided = [*range(0, 64 * 4096, 4096)] * 100
    text = profiled(strided, "--line-bytes", "64")
    assert "fully associative LRU cache with 64 B lines, the share of accesses to data that miss is 1% in 32" in text
    assert "t.hex is 4 KiB or less for data, if it is a fully associative LRU cache" in text
    assert "Real caches are set-associative" in text
    text = profiled(strided, "--line-bytes", "64", "--ways", "8")
    assert "8-way LRU cache with 64 B lines, the share of accesses to data that miss is 100% in 32 KiB" in text
    assert "between 128 and 256 KiB for data, if it is an 8-way" in text
    assert "fully associative" not in text


def test_a_part_of_a_run_is_not_called_the_run(in_process, tmp_path):
    (tmp_path / "t.din").write_text("2 1000\n0 8000\n" * 500)
    limits = ("--skip-instructions", "100", "--max-instructions", "200")
    text = in_process("misses", "t.din", "-o", "t.parquet", "--report", "out", "--line-bytes", "64", *limits)
    assert "There are 200 instructions and 200 data accesses in the counted part of t.din." in text
    assert "its first 100 instructions were skipped, and it was stopped at its limit of instructions" in text
    assert "starts empty" not in (tmp_path / "out/report.html").read_text()
    assert summarise(tmp_path / "t.parquet").need("data", 64, 0.001) == (None, 4096)


def test_the_window_that_is_suggested_gives_what_is_promised(in_process, tmp_path):
    (tmp_path / "t.din").write_text("2 1000\n" * 34_567)
    window, count = re.search(
        r"--window (\d+) would give ([\d,]+)\.", in_process("misses", "t.din", "-o", "t")
    ).groups()
    assert "--window" not in in_process("misses", "t.din", "-o", "t", "--window", window)
    whole = pd.read_parquet("t").query(f"instructions == {window}")
    assert whole.window.nunique() == int(count.replace(",", ""))
    (tmp_path / "t.din").write_text("2 1000\n" * 9)
    assert "--window" not in in_process("misses", "t.din", "-o", "t", "--window", "1")


def pair(blas, carma, chosen):
    shapes = pd.DataFrame({"m": range(len(blas)), "k": 1, "n": 1})
    return paper.answers(shapes.assign(blas=blas, carma=carma, chosen=chosen), "MKL", "Here, ")


@pytest.mark.parametrize("noise", [0.02, 0.06])
def test_two_algorithms_that_hardly_differ_are_not_set_beside_the_papers(noise):
    rng = np.random.default_rng(0)
    finding, answer = pair(*rng.lognormal(4, noise, (2, 100)), rng.choice(["mkl", "carma"], 100))
    assert finding.verdict == "No"
    for text in (finding.text, answer.text):
        assert "MKL and CARMA hardly differ" in text
        assert "isn't worth it" in text
        assert "paper" not in text


def test_a_pair_that_differs():
    finding, answer = pair([10, 13] * 50, [13, 10] * 50, ["carma", "mkl"] * 50)
    assert re.search(r"leads by 30.0% .* selection is 14.0% \(.*loses 0.0% .* paper's lost 1.1% to 1.5%", answer.text)
    assert re.match(r"Here, choosing between MKL and CARMA is 14.0% \(.*\) faster than always using", finding.text)
    assert finding.verdict == "Yes"
    finding, answer = pair([10] * 99, [13] * 99, "carma")
    assert re.search(r"leads by 30.0% .* isn't worth it on this evidence: use CARMA", answer.text)
    assert re.search("isn't worth it .* over always using CARMA.* .MKL . 30.0%", said([finding]))


def test_a_forced_kernel_is_named_in_each_sentence_with_a_ratio(version_1, tmp_path):
    folder = Results(shutil.copytree(version_1, tmp_path / "first")).gemm("local")
    timed = folder.portfolio("float64")
    table = timed.table("timings")
    facts = read_facts(table)
    assert re.fullmatch(r" with OpenBLAS on its \w+ kernels", kernels.forced(facts))
    facts["set_up"]["forced_kernels"] = {"openblas": "OPENBLAS_CORETYPE=Haswell"}
    write_table(table, pd.read_parquet(table), facts)
    metrics = {timed.selector: selector.read_metrics(timed)}
    sentences = re.split(r"(?<=\.) (?=[A-Z[])", said(portfolio.blocks(folder, ["float64"], metrics, "", "", "")))
    ratios = [sentence for sentence in sentences if re.search("times OpenBLAS|always using|worth it", sentence)]
    assert len(ratios) == 3
    assert all("OPENBLAS_CORETYPE=Haswell" in sentence and facts["machine"]["cpu"] in sentence for sentence in ratios)
    assert not kernels.forced(facts, ["mkl"])


def test_a_library_that_runs_fewer_threads_is_still_compared(version_1, tmp_path):
    folder = Results(shutil.copytree(version_1, tmp_path / "first")).gemm("local")
    timed = folder.portfolio("float64")
    facts = read_facts(table := timed.table("timings"))
    for algorithm in facts["set_up"]["algorithms"].values():
        if algorithm["threads"] > 1:
            algorithm["threads"] = 64 if algorithm["library"] == "openblas" else 128
    write_table(table, pd.read_parquet(table), facts)
    text = said(portfolio.blocks(folder, ["float64"], {timed.selector: selector.read_metrics(timed)}, "", "", ""))
    assert re.search("times OpenBLAS's.* with MKL on 128 threads, OpenBLAS on 64 threads", text)


def test_a_stored_selector_of_version_1_is_set_against_the_hardest_algorithm(version_1):
    folder = Results(version_1).gemm("local").portfolio("float64")
    stored, now = json.loads((folder.selector / "metrics.json").read_text()), selector.read_metrics(folder)
    gains = {name: scored["gain_over"]["value"] for name, scored in stored["algorithms"].items()}
    assert now["gain_over_single_best"]["value"] == pytest.approx(min(gains.values()))
    assert now["single_best"] == min(gains, key=gains.get)
    assert now["loss_under_oracle"]["value"] == pytest.approx(stored["loss_under_oracle"]["value"])


def scores(half_width=0.05, **models):
    rows = [(f"s{place}", model, score) for model, row in models.items() for place, score in enumerate(row)]
    table = pd.DataFrame(rows, columns=["series", "model", "log_likelihood"])
    return table.assign(low=table.log_likelihood - half_width, high=table.log_likelihood + half_width)


def test_a_series_is_hard_only_if_no_model_predicts_it():
    text = said(predictability.answers(scores(marginal=[-4, -4, -4], lstm=[-1, -1, -4], delta=[-3, -3, -0.5])))
    assert (
        "lstm scores -2.00 nats a window on average over the 3 series, the highest of 3 models, against -2.17" in text
    )
    assert "to within 5% for s2, and to within 8% for s1. The rest lie between." in text
    assert "[s2 | Easy | 1.05 (1.04 to 1.05) | 4.36] [s0 | Easy | 1.08" in text
    assert "Hard" not in text


def test_nor_is_it_graded_without_evidence():
    assert "No series is graded" in said(predictability.answers(scores(uniform=[-5.5], marginal=[-4])))
    assert "within" not in said(predictability.answers(scores(uniform=[-5.5], marginal=[-4])))
    assert re.search(r"too uncertain .*\[s0 \| Can't tell", said(predictability.answers(scores(2, lstm=[-2.5]))))
    text = said(predictability.answers(scores(lstm=[-800])))
    assert "highest" not in text
    assert "to within a factor of 1,000 for s0. [s0 | Hard |" in text


def test_of_many_series_the_finding_shows_both_ends_and_the_table_all():
    _, finding, table = predictability.answers(scores(lstm=-np.arange(40) / 10))
    assert [row.cells[0] for row in finding.exhibit.rows] == [f"s{n}" for n in (*range(6), *range(34, 40))]
    assert "the 6 smallest and the 6 largest of 40" in finding.note
    assert len(table.frame) == 40


def test_forecast_prints_its_findings_before_the_scores(in_process, tmp_path):
    text = in_process("forecast", write_rates(tmp_path / "r.csv"), "-o", "out", "--models", "uniform,delta")
    assert re.search(r"How predictable .* The unit is the nat.* uniform -5.545 delta -\d.\d{3} The report is", text)
    assert not re.search(r"\bnats?\b|likelihood", text.partition("Each model's score")[0])


def test_the_coverage_that_is_quoted_is_that_of_the_printed_intervals(tmp_path):
    rates = pd.read_csv(write_rates(tmp_path / "r.csv", 300)).miss_rate.round(1).to_numpy()  # few values, many ties
    pd.DataFrame({"miss_rate": rates}).to_csv(tmp_path / "r.csv", index=False)
    settings = ForecastSettings.parse({"models": "mixer", "mixer": {"steps": 60}, "horizon": 1})
    forecast([tmp_path / "r.csv"], tmp_path / "out", settings=settings)
    printed = Forecaster.load(tmp_path / "out").forecast_all(rates).query("240 <= window < 300")
    held = ((printed.low <= rates[240:]) & (rates[240:] <= printed.high)).mean()
    assert f"intervals held {held:.1%} of next windows" in said(forecaster.blocks(tmp_path / "out/forecaster"))


@pytest.mark.parametrize(
    ("misses", "saying"),
    [
        ([0, 0, 0, 0, 7, 0], "gives 7 misses where an equal split gives none"),
        ([100, 90, 80, 50, 60, 40], "40.0% fewer misses than an equal split, and 20.0% more misses than split"),
    ],
)
def test_sharing_a_cache(tmp_path, misses, saying):
    policies = ["equal", "best_fixed", "last_window", "last_window_with_refills", "forecast", "oracle"]
    rows = pd.DataFrame({"mix": "a, b", "policy": policies, "misses": misses})
    write_table(tmp_path / "p.parquet", rows, {"cache_bytes": 4096, "allocations": 4})
    assert re.search(f"In a simulation of 1 mix .*{saying}", said(partitioning.blocks(tmp_path / "p.parquet")))


def test_a_move_that_cannot_be_scored_is_not_said_to_lose_nothing():
    losses = {("a", "b"): 0.2, ("b", "a"): None}
    table, answer = transfer._matrix("x", "X", {"a": "a", "b": "b"}, lambda *move: percent(losses.get(move, 0.1)))
    assert (str(table.frame["On a"][1]), math.isnan(table.frame["On a"][1].value)) == ("n/a", True)
    assert "Of the moves that could be scored" in answer.text


def test_the_command_that_is_printed_works_and_the_page_keeps_the_path_to_itself(in_process, tmp_path):
    output = tmp_path / "private/selector"
    text = in_process("select", write_timings(tmp_path / "t.csv"), "-o", output)
    words = re.search(r"perfcast (choose .*VALUE)", text)[1].replace("VALUE", "8").split()
    assert in_process(*words) == "small"
    assert "private" not in (output / "report.html").read_text()
