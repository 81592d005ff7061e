"""The part of a report that says how predictable each series is."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from perfcast.forecast.file_names import LEARNING_CURVE
from perfcast.forecast.scores import interval
from perfcast.forecast.series import BINS
from perfcast.output.name_lists import listed
from perfcast.report.forecast import figures as draw
from perfcast.report.page.blocks import Answer, Block, Figure, Table
from perfcast.report.page.numbers import percent, plain, plus_minus
from perfcast.report.page.style import pages

TOPIC = "Predictability"
_UNINFORMED = ("uniform", "marginal")
_VARIANTS = {
    "rounded": "Reading only the bins",
    "all_series": "With the other five series",
    "unseen": "With its program left out of training",
}
_GRADES = {1.15: "Easy to predict", 1.6: "Fairly predictable", math.inf: "Hard to predict"}
_UNGRADED = "Too uncertain to grade"


def wide(scores: pd.DataFrame, cells: pd.Series) -> pd.DataFrame:
    """A row for each series and a column for each model."""
    table = scores.assign(cell=cells).pivot(index="series", columns="model", values="cell")
    return table.loc[scores.series.unique(), scores.model.unique()].rename_axis(index="Series", columns=None)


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


def within_factor(log_likelihood: float) -> float:
    """An even guess over a range of this factor either way would score the same. None is wider than all the bins."""
    return 10 ** (6 / BINS * math.exp(min(-log_likelihood, math.log(BINS))) / 2)


def _grade(score: pd.Series) -> str:
    best, usual, worst = (
        next(word for limit, word in _GRADES.items() if within_factor(score[end]) < limit)
        for end in ("high", "log_likelihood", "low")
    )
    easy, _, hard = _GRADES.values()
    return _UNGRADED if (best, worst) == (easy, hard) else usual


def answers(scores: pd.DataFrame) -> Iterator[Answer]:
    overall = scores.groupby("model", sort=False).log_likelihood.mean().sort_values(ascending=False, kind="stable")
    (best, highest), *_ = overall.items()
    over = "" if scores.series.nunique() == 1 else f" on average over the {scores.series.nunique():,} series"
    others = [
        f"{overall[model]:.2f} for {model}"
        for model in dict.fromkeys([*overall.index[1:2], "marginal"])
        if model in overall and model != best
    ]
    text = f"On the next window's miss rate, {best} scores {highest:.2f} nats a window{over}"
    yield Answer(
        TOPIC, text + (f", the highest of {len(overall)} models, against {' and '.join(others)}." if others else ".")
    )
    if overall.index.isin(_UNINFORMED).all():
        return  # no model has looked at the past, so nothing is known of how far it helps
    by_series = scores.sort_values("log_likelihood", ascending=False, kind="stable").drop_duplicates("series")
    histogram = scores[scores.model == "marginal"].set_index("series").log_likelihood
    graded: dict[str, list[str]] = {word: [] for word in (*_GRADES.values(), _UNGRADED)}
    for _, score in by_series.iterrows():
        base = f" ({within_factor(histogram[score.series]):.2f})" if len(histogram) else ""
        grade = _grade(score) if pd.notna(score.low) else _UNGRADED
        graded[grade].append(f"{score.series} {within_factor(score.log_likelihood):.2f}{base}")
    text = "Each series' best model does as well as knowing the next miss rate to within this factor, up or down"
    text += " (in brackets, the factor that its histogram alone gives):" if len(histogram) else ":"
    yield Answer(TOPIC, text, [f"{word}: {listed(names)}" for word, names in graded.items() if names])


def blocks(scores: pd.DataFrame, models: Mapping[str, Path]) -> Iterator[Block]:
    """`models` are the folders that hold each model."""
    yield from answers(scores)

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
    yield Table("mixer-variants", "Change in the mixer's log-likelihood, in nats a window.", table)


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
