"""Which algorithm is chosen where, as rules that a person can read. They are the leaves of the selector's tree."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from perfcast.selection.crossovers import Crossovers
from perfcast.selection.domain import number_text
from perfcast.selection.encoding import Term
from perfcast.selection.problem import Problem
from perfcast.selection.rule_tree import (
    Comparison,
    HasLabel,
    IsKnown,
    Path,
    Question,
    Tree,
    features_of,
    leaves,
    rows_by_leaf,
)
from perfcast.selection.sweep import Sweep


def _bounds(comparisons: list[tuple[Comparison, bool]], may_be_unknown: bool) -> str:
    above = [question.limit for question, answer in comparisons if (question.relation == ">") == answer]
    within = [question.limit for question, answer in comparisons if (question.relation == "<=") == answer]
    if above and within and max(above) >= min(within) and not any(answer for _, answer in comparisons):
        return "is unknown"  # as no number answers no to both
    bounds = [f"> {number_text(max(above))}"] if above else []
    return " and ".join(bounds + ([f"≤ {number_text(min(within))}"] if within else [])) + " or unknown" * may_be_unknown


def _subject(question: Question) -> Term | str:
    """A number's term, or a label's feature."""
    if isinstance(question, HasLabel):
        return question.feature
    return question.term if isinstance(question, Comparison) else Term((question.number,))


def _conditions(path: Path, with_gaps: set[str]) -> Iterator[str]:
    """One for each term or label that the path asks about. An unknown value answers no to every question."""
    known = {name for question, answer in path if answer for name in features_of(question)}
    by_subject: dict[Term | str, list[Any]] = {}
    for question, answer in path:
        by_subject.setdefault(_subject(question), []).append((question, answer))
    for subject, asked in by_subject.items():
        if isinstance(subject, str):
            matches = [f"is {question.label}" for question, answer in asked if answer]
            yield f"{subject} " + " and ".join(matches or [f"is not {question.label}" for question, _ in asked])
            continue
        name = "/".join(" x ".join(names) for names in subject if names)
        if (IsKnown(name), False) in asked:
            yield f"{name} is unknown"
        elif comparisons := [step for step in asked if isinstance(step[0], Comparison)]:
            may_be_unknown = not (with_gaps - known).isdisjoint(subject.factors + subject.divisors)
            yield f"{name} {_bounds(comparisons, may_be_unknown)}"
        else:
            yield f"{name} is known"


def regions(problem: Problem, tree: Tree) -> list[dict[str, Any]]:
    with_gaps = {name for name, column in problem.features.items() if column.isna().any()}
    return [
        _region(problem, rows, [*_conditions(path, with_gaps)], algorithm)
        for (path, algorithm), rows in zip(leaves(tree), rows_by_leaf(tree, problem.features), strict=True)
    ]


def _region(problem: Problem, rows: np.ndarray, where: list[str], algorithm: int) -> dict[str, Any]:
    """Its instances are those on which some algorithm finished."""
    seconds = np.fmin.reduce(problem.runs[:, rows])
    least = np.fmin.reduce(seconds, axis=1)
    is_fastest = (seconds[:, algorithm] == least)[np.isfinite(least)]
    name = problem.algorithms[algorithm]
    return {"where": where, "algorithm": name, "instances": len(is_fastest), "fastest_on": int(is_fastest.sum())}


def line_conditions(sweep: Sweep, settings: list[Any]) -> list[str]:
    texts = (setting if isinstance(setting, str) else number_text(setting) for setting in settings)
    return [f"{name} is {text}" for name, text in zip(sweep.by, texts, strict=True)]


def sweep_regions(problem: Problem, crossovers: Crossovers) -> list[dict[str, Any]]:
    """The stretches between these instances' crossovers. Each ends at a value that was timed, and claims no more."""
    sweep, found = crossovers.sweep, []
    for line, (_, rows) in zip(crossovers.lines, sweep.lines(problem.features), strict=True):
        values = problem.features[sweep.feature].to_numpy()[rows]
        for stretch, mean_costs in enumerate(line.mean_costs):
            is_within = np.searchsorted(line.limits, values) == stretch
            ends = " to ".join(dict.fromkeys(map(number_text, values[is_within][[0, -1]])))
            where = [*line_conditions(sweep, line.settings), f"{sweep.feature} is {ends}"]
            found.append(_region(problem, rows[is_within], where, int(np.argmin(mean_costs))))
    return found
