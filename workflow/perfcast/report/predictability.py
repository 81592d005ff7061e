"""The part of a report that says how predictable each series is."""

from collections.abc import Iterator, Mapping

import pandas as pd

from perfcast.report.page import Answer, Block, Table

_UNINFORMED = ("uniform", "marginal")


def _wide(scores: pd.DataFrame, cells: pd.Series) -> pd.DataFrame:
    table = scores.assign(cell=cells).pivot(index="series", columns="model", values="cell")
    return table.loc[scores.series.unique(), scores.model.unique()].rename_axis(columns=None)


def blocks(scores: pd.DataFrame, groups: Mapping[str, str]) -> Iterator[Block]:
    means = _wide(scores, scores.log_likelihood)
    overall = means.mean()
    best = overall.idxmax()
    text = f"{best} predicts the next window's miss rate best, at {overall[best]:.2f} nats a window"
    against = [f"{overall[model]:.2f} for {model}" for model in _UNINFORMED if model in overall and model != best]
    text += f", against {' and '.join(against)}." if against else "."
    if len(means) > 1:
        own = means[best]
        text += f" By it, {own.idxmax()} is the most predictable ({own.max():.2f})"
        text += f" and {own.idxmin()} the least ({own.min():.2f})."
    yield Answer(text)

    cells = scores.log_likelihood.map("{:.2f}".format) + ((scores.high - scores.low) / 2).map(" ± {:.2f}".format)
    yield Table(
        "likelihood-by-program",
        "Mean natural log-likelihood of a test window, with its 95% interval. Higher is more predictable.",
        _wide(scores, cells).rename_axis("Program").reset_index(),
    )
    by_group = means.groupby(dict(groups), sort=False)
    table = pd.concat([by_group.mean(), overall.to_frame("All").T]).map("{:.2f}".format)
    table.insert(0, "Programs", [*by_group.size(), len(means)])
    caption = "The same by group, each program counting once. A few programs say little about a language or a JVM."
    yield Table("likelihood-by-group", caption, table.rename_axis("Group").reset_index())
