"""A decision tree on the features as users know them, which can be read as rules or written out as code."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from perfcast.selection.encoding import Term, product


@dataclass(frozen=True)
class Comparison:
    """The product of the factors against the limit times the divisors. It is false if a value is unknown."""

    term: Term
    relation: Literal["<=", ">"]
    limit: float

    def holds(self, features: pd.DataFrame) -> np.ndarray:
        with np.errstate(all="ignore"):
            left, right = product(features, self.term.factors), self.limit * product(features, self.term.divisors)
        return left <= right if self.relation == "<=" else left > right


@dataclass(frozen=True)
class HasLabel:
    feature: str
    label: str

    def holds(self, features: pd.DataFrame) -> np.ndarray:
        return (features[self.feature] == self.label).to_numpy(bool)


@dataclass(frozen=True)
class IsKnown:
    number: str

    def holds(self, features: pd.DataFrame) -> np.ndarray:
        return features[self.number].notna().to_numpy()


Question = Comparison | HasLabel | IsKnown


@dataclass(frozen=True)
class Branch:
    question: Question
    yes: Tree
    no: Tree


Tree = Branch | int  # a leaf is an algorithm's number
Path = tuple[tuple[Question, bool], ...]  # each question on the way to a leaf, with its answer


def branch(question: Question, yes: Tree, no: Tree) -> Tree:
    return yes if yes == no else Branch(question, yes, no)


def leaves(tree: Tree, path: Path = ()) -> Iterator[tuple[Path, int]]:
    if isinstance(tree, Branch):
        yield from leaves(tree.yes, (*path, (tree.question, True)))
        yield from leaves(tree.no, (*path, (tree.question, False)))
    else:
        yield path, tree


def features_of(question: Question) -> tuple[str, ...]:
    if isinstance(question, Comparison):
        return question.term.factors + question.term.divisors
    return (question.feature if isinstance(question, HasLabel) else question.number,)


def used_features(tree: Tree) -> set[str]:
    return {name for path, _ in leaves(tree) for question, _ in path for name in features_of(question)}


def label_questions(tree: Tree) -> set[HasLabel]:
    return {question for path, _ in leaves(tree) for question, _ in path if isinstance(question, HasLabel)}


def rows_by_leaf(tree: Tree, features: pd.DataFrame, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """In the order of `leaves`."""
    rows = np.arange(len(features)) if rows is None else rows
    if isinstance(tree, Branch):
        holds = tree.question.holds(features)[rows]
        yield from rows_by_leaf(tree.yes, features, rows[holds])
        yield from rows_by_leaf(tree.no, features, rows[~holds])
    else:
        yield rows


def choices(tree: Tree, features: pd.DataFrame) -> np.ndarray:
    chosen = np.empty(len(features), int)
    for (_, algorithm), rows in zip(leaves(tree), rows_by_leaf(tree, features), strict=True):
        chosen[rows] = algorithm
    return chosen
