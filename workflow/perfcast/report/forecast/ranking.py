"""How the models compare, as a finding."""

from collections.abc import Iterator

import pandas as pd

from perfcast.report.forecast.error_factor import MEANING, factor
from perfcast.report.page.blocks import Finding
from perfcast.report.page.exhibit import Bar, Exhibit, Row

_KINDS = {
    "uniform": "a blind guess",
    "marginal": "a histogram of the rates",
    "delta": "the last rate, plus a step",
    "ngram": "counts of short patterns",
    "mixer": "perfcast's network, given more input",
    **dict.fromkeys(("lstm", "wavenet", "samplernn"), "a network of Jha et al."),
}


def finding(scores: pd.DataFrame, contest: str = "", note: str = "") -> Iterator[Finding]:
    """`contest` says whether the mixer's lead over the paper's networks is more than chance, and `note` by how much."""
    means = scores.groupby("model", sort=False).log_likelihood.mean().sort_values(ascending=False, kind="stable")
    means = means.drop("uniform", errors="ignore")  # its bar would dwarf the rest
    if len(means) < 2:
        return
    (best, highest), (second, next_highest), *_ = means.items()
    count = scores.series.nunique()
    text = f"Over the {count:,} series here, " if count > 1 else "On this series, "
    text += (
        f"{best} has the smallest error factor, {factor(highest)}, and {second} is next with {factor(next_highest)}."
    )
    rows = [
        Row([str(model), _KINDS.get(str(model), ""), factor(mean)], Bar(factor(mean).value), model == best)
        for model, mean in means.items()
    ]
    yield Finding(
        "Which model forecasts miss rates best?",
        f"{text} {contest}".strip(),
        Exhibit(["Model", "What it is", "Error factor"], rows, 1, is_log=True),
        f"The paper is Jha et al. (2018). {note}" if note else f"{MEANING} Close models may differ only by chance.",
    )
