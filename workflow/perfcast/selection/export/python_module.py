"""A selector's tree as a Python module that imports nothing."""

import keyword
from collections.abc import Iterator, Mapping, Sequence

from perfcast.selection.distilled import Distilled
from perfcast.selection.export.comment import comment_lines
from perfcast.selection.export.expressions import comparison
from perfcast.selection.export.identifiers import identifiers
from perfcast.selection.rule_tree import Branch, Comparison, HasLabel, Question, Tree, used_features

_USAGE = (
    "choose(**features) returns the algorithm's name. An unknown value is None."
    " Features that no rule uses may be left out."
)
_READERS = {
    "_number": '_UNKNOWN = float("nan")  # for which every comparison is false\n\n\n'
    "def _number(value):\n    return _UNKNOWN if value is None else float(value)\n\n",
    "_label": "def _label(value):\n    return None if value is None else str(value)\n\n",
    "_lower_case": "def _lower_case(value):\n    return None if value is None else str(value).casefold()\n\n",
}


def _condition(question: Question, variables: Mapping[str, str]) -> str:
    if isinstance(question, Comparison):
        return comparison(question, variables)
    if isinstance(question, HasLabel):
        return f"{variables[question.feature]} == {question.label!a}"
    return f"{variables[question.number]} == {variables[question.number]}"  # which only NaN doesn't


def _statements(tree: Tree, variables: Mapping[str, str], algorithms: Sequence[str]) -> Iterator[str]:
    while isinstance(tree, Branch):
        remark = "" if isinstance(tree.question, Comparison | HasLabel) else "  # it is known"
        yield f"if {_condition(tree.question, variables)}:{remark}"
        yield from (f"    {line}" for line in _statements(tree.yes, variables, algorithms))
        tree = tree.no
    yield f"return {algorithms[tree]!a}"


def source(distilled: Distilled, _stem: str, signature: str) -> str:
    """`signature` is the comment's last line."""
    used, label_reader = used_features(distilled.tree), "_lower_case" if distilled.ignores_case else "_label"
    readers = {
        feature.name: "_number" if feature.labels is None else label_reader
        for feature in distilled.parameters
        if feature.name in used
    }
    variables = identifiers(readers, "feature", {*keyword.kwlist, "features"})
    body = [f"    {variables[name]} = {reader}(features[{name!a}])" for name, reader in readers.items()]
    if body:
        refusal = '    raise TypeError(f"choose() needs the feature {name}") from None'
        body = ["try:", *body, "except KeyError as name:", refusal]
    lines = [
        *(f"# {line}".rstrip() for line in (*comment_lines(distilled, _USAGE), "", signature)),
        "",
        f"ALGORITHMS = {tuple(distilled.algorithms)!a}",
        "",
        *(text for reader, text in _READERS.items() if reader in readers.values()),
        "def choose(**features):",
        *(f"    {line}" for line in (*body, *_statements(distilled.tree, variables, distilled.algorithms))),
        "",
    ]
    return "\n".join(lines)
