"""The part of a report that says how predictable each series is."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from perfcast.forecast.file_names import LEARNING_CURVE
from perfcast.forecast.scores import interval
from perfcast.report.forecast import figures as draw
from perfcast.report.forecast.error_factor import MEANING, factor, within, within_factor
from perfcast.report.page.blocks import Answer, Block, Figure, Finding, Table
from perfcast.report.page.exhibit import MOST_ROWS, Bar, Exhibit, Row
from perfcast.report.page.numbers import Number, percent, plain, plus_minus
from perfcast.report.page.style import pages

TOPIC = "Predictability"
_UNINFORMED = ("uniform", "marginal")
_VARIANTS = {
    "rounded": "Reading only this series' bins",
    "all_series": "Reading the trace's six series, and nothing else",
    "unseen": "With its program left out of training",
}
_GRADES = {1.15: "Easy", 1.6: "Moderate", math.inf: "Hard"}
_UNGRADED = "Can't tell"
NATS = (
    "A model gives a probability to each of 256 ranges, or bins, of the next miss rate. Its score is the"
    " log-likelihood: the mean natural logarithm of the probability that it gave to the right bin. The unit is the"
    " nat, and 0 is perfect."
)


def wide(scores: pd.DataFrame, cells: pd.Series) -> pd.DataFrame:
    """A row for each series and a column for each model."""
    table = scores.assign(cell=cells).pivot(index="series", columns="model", values="cell")
    return table.loc[scores.series.unique(), scores.model.unique()].rename_axis(index="Series", columns=None)


def best_model(scores: pd.DataFrame) -> str:
    return scores.groupby("model", sort=False).log_likelihood.mean().idxmax()


def _with_intervals(scores: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """A row for each series, and their mean with an interval over series."""
    table = wide(scores, scores[columns].apply(lambda row: plus_minus(*row), axis=1))
    if len(table) > 1:
        means = [
            plus_minus(*interval(values.to_numpy(), len(values)))
            for _, values in wide(scores, scores[columns[0]]).items()
        ]
        table = pd.concat([table, pd.DataFrame([means], ["(mean of all)"], table.columns)])
    return table.reset_index(names="Series")


def _grade(score: pd.Series) -> str:
    best, usual, worst = (
        next(word for limit, word in _GRADES.items() if within_factor(score[end]) < limit)
        for end in ("high", "log_likelihood", "low")
    )
    easy, _, hard = _GRADES.values()
    return _UNGRADED if (best, worst) == (easy, hard) else usual


def _scores_in_nats(scores: pd.DataFrame) -> Answer:
    overall = scores.groupby("model", sort=False).log_likelihood.mean().sort_values(ascending=False, kind="stable")
    (best, highest), *_ = overall.items()
    over = "" if scores.series.nunique() == 1 else f" on average over the {scores.series.nunique():,} series"
    others = [
        f"{overall[model]:.2f} for {model}"
        for model in dict.fromkeys([*overall.index[1:2], "marginal"])
        if model in overall and model != best
    ]
    text = f"{NATS} On the next window's miss rate, {best} scores {highest:.2f} nats a window{over}"
    text += f", the highest of {len(overall)} models, against {' and '.join(others)}." if others else "."
    return Answer(TOPIC, text, is_detail=True)


def _error_factors(best: pd.DataFrame, histogram: pd.Series, column: str) -> pd.DataFrame:
    """`best` has each series' best score, and `histogram` that of the model that ignores the order of its rates."""
    rows = []
    for _, score in best.iterrows():
        found, grade = factor(score.log_likelihood), _UNGRADED
        if pd.notna(score.low):
            low, high, grade = factor(score.high), factor(score.low), _grade(score)
            found = Number(f"{found} ({low} to {high})", found.value, "", low.value, high.value)
        rows.append({column: score.series, "To predict": grade, "Error factor": found})
        if len(histogram):
            rows[-1]["Without history"] = factor(histogram[score.series])
    return pd.DataFrame(rows)


def _finding(best: pd.DataFrame, table: pd.DataFrame, setting: str) -> Finding:
    ends = [f"{within(score.log_likelihood)} for {score.series}" for _, score in best.iloc[[0, -1]].iterrows()]
    text = f"The best forecast does as well as knowing the next miss rate {', and '.join(dict.fromkeys(ends))}."
    text += " The rest lie between." * (len(best) > 2)
    if table["To predict"].eq(_UNGRADED).any():
        text += " These scores are too uncertain to grade every series."
    note = f"{setting} {MEANING}".strip()
    note += " Without history, a model knows only how often each rate occurs." * ("Without history" in table)
    if len(table) > MOST_ROWS:
        note += f" The table has the {MOST_ROWS // 2} smallest and the {MOST_ROWS // 2} largest of {len(table):,}."
        table = pd.concat([table.head(MOST_ROWS // 2), table.tail(MOST_ROWS // 2)])
    rows = [Row(cells, Bar(cells[2].value, cells[2].low, cells[2].high)) for cells in table.itertuples(index=False)]
    exhibit = Exhibit(list(table), rows, 1, is_log=True)
    return Finding("How predictable are the miss rates?", text, exhibit, f"{note} Brackets are 95% intervals.")


def answers(scores: pd.DataFrame, column: str = "Series", setting: str = "") -> Iterator[Block]:
    """`column` says what each series is of, and `setting` what it measures."""
    yield _scores_in_nats(scores)
    if scores.model.isin(_UNINFORMED).all():  # no model has looked at the past, so nothing is known of how far it helps
        yield Answer(TOPIC, "No series is graded, as none of these models reads the latest rates.")
        return
    best = scores.sort_values("log_likelihood", ascending=False, kind="stable").drop_duplicates("series")
    table = _error_factors(best, scores[scores.model == "marginal"].set_index("series").log_likelihood, column)
    yield _finding(best, table, setting)
    limits = [f"{grade.lower()} below {limit}" for limit, grade in _GRADES.items() if math.isfinite(limit)]
    caption = f"The error factor of each series' best model, with its 95% interval: {', '.join(limits)}."
    yield Table("error-factors", caption, table)


def blocks(
    scores: pd.DataFrame, models: Mapping[str, Path], column: str = "Series", setting: str = ""
) -> Iterator[Block]:
    """`models` are the folders that hold each model."""
    yield from answers(scores, column, setting)

    caption = "Mean natural log-likelihood of a test window, with its 95% interval. Higher is more predictable."
    yield Table("likelihood-by-series", caption, _with_intervals(scores, ["log_likelihood", "low", "high"]))
    informed = scores[~scores.model.isin(_UNINFORMED)].dropna(subset="gain")
    if len(informed):
        caption = "Gain over marginal, in nats. A flat series is predictable without its history, and gains nothing."
        yield Table("gain-by-series", caption, _with_intervals(informed, ["gain", "gain_low", "gain_high"]))
    curves = {
        name: pd.read_parquet(path) for name, folder in models.items() if (path := folder / LEARNING_CURVE).exists()
    }
    if curves:
        caption = (
            "Learning curves. Training scores are with any dropout; the weights kept are those at the dotted line."
        )
        yield Figure("learning-curves", caption, draw.learning_curves(curves))


def figures(name: str, caption: str, scores: pd.DataFrame, labels: Mapping[str, str]) -> Iterator[Block]:
    """Of the series that have a label: by that, and then by likelihood."""
    informed = scores[(scores.model != "uniform") | (scores.model.nunique() == 1)]
    means = informed.groupby("series").log_likelihood.mean()
    ordered = dict(sorted(labels.items(), key=lambda labelled: (labelled[1], -means[labelled[0]])))
    yield from pages(name, f"{caption} Uniform scores -5.545.", ordered, partial(draw.likelihoods, scores=informed))


def variants(scores: pd.DataFrame) -> Iterator[Block]:
    table = _with_intervals(scores[scores.model != "mixer"], ["gain", "gain_low", "gain_high"]).rename(
        columns=_VARIANTS
    )
    caption = "Each variant's log-likelihood less that of the main mixer, in nats a window."
    yield Table("mixer-variants", caption, table)


def variation(runs: pd.DataFrame) -> Iterator[Block]:
    rows = [
        (
            pair.series,
            percent(pair.same_bin),
            plain(pair.mean_bins_apart, ".2f"),
            plain(pair.first_mean_rate, ".4g"),
            plain(pair.second_mean_rate, ".4g"),
        )
        for pair in runs.itertuples()
    ]
    columns = ["Workload", "Windows in the same bin", "Mean distance, bins", "Mean rate, first run", "Second run"]
    yield Table("run-to-run", "How much a series varies between two runs.", pd.DataFrame(rows, columns=columns))
