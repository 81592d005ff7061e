"""The feature values that a selector was trained on, against which a question is checked."""

import difflib
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from perfcast.output.name_lists import listed
from perfcast.selection.encoding import Encoding
from perfcast.user_input import user_table

_MOST_LABELS = 1000  # a feature with more, or with one for each instance, is a name and takes any


class Doubt(NamedTuple):
    text: str
    is_slip: bool  # a wrong name or label, as opposed to a number that is merely new


def number_text(value: float) -> str:
    return f"{value:,.15g}" if abs(value) < 1e9 else np.format_float_scientific(value, trim="-")


def as_numbers(column: pd.Series) -> pd.Series:
    """A Parquet table's true and false were trained on as 1 and 0."""
    return user_table.numbers(column).fillna(column.astype("str").str.casefold().map({"true": 1.0, "false": 0.0}))


def _choices(word: str, known: Iterable[str]) -> str:
    known = list(known)
    if close := difflib.get_close_matches(word, known, 1):
        return f"Did you mean {close[0]}?"
    return f"It knows {listed(known)}"


@dataclass(frozen=True)
class Domain:
    """For each feature a JSON object with what is known of it: its `range` or its `labels`, and `has_missing`."""

    features: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, features: pd.DataFrame) -> Domain:
        found: dict[str, dict[str, Any]] = {}
        for name, column in features.items():
            values, found[name] = column.dropna(), {"has_missing": bool(column.isna().any())}
            if len(values) and pd.api.types.is_numeric_dtype(column):
                found[name]["range"] = [float(values.min()), float(values.max())]
            elif 0 < values.nunique() <= _MOST_LABELS and not values.is_unique:
                found[name]["labels"] = sorted(values.unique())
        return cls(found)

    @classmethod
    def of_encoding(cls, encoding: Encoding, names: Iterable[str]) -> Domain:
        found: dict[str, dict[str, Any]] = {name: {} for name in (*names, *encoding.features())}
        for column in encoding.columns:
            name, *others = column["features"]
            if column["kind"] == "label":
                found[name].setdefault("labels", []).append(column["label"])
            elif column["kind"] == "quantile" and not others:
                found[name]["range"] = [column["knots"][0], column["knots"][-1]]
        return cls(found)

    def doubts(self, instance: Collection[tuple[str, Any]]) -> Iterator[Doubt]:
        """About an instance, which is given as its features' names and values."""
        names = {user_table.key(name): name for name in self.features}
        counts = Counter(user_table.key(given) for given, _ in instance)
        for given, value in instance:
            if (name := names.get(user_table.key(given))) is None:
                yield Doubt(f"the selector has no feature named {given}. {_choices(given, self.features)}", True)
            elif counts[user_table.key(given)] > 1:
                yield Doubt(f"{name} is given twice: give it once", True)
            else:
                yield from _value_doubts(name, value, self.features[name])


def _value_doubts(name: str, value: Any, known: Mapping[str, Any]) -> Iterator[Doubt]:
    if "range" in known and not isinstance(value, Real) and not pd.isna(value):
        cell = pd.Series([value], [1], name=name)
        value = as_numbers(cell).iloc[0]
        if math.isnan(value) and not user_table.is_missing(cell).iloc[0]:
            yield Doubt(f"{name}={cell.iloc[0]} is no number", True)
            return
    if pd.isna(value):
        if not known.get("has_missing", True):
            yield Doubt(f"{name} is unknown, which it never was in training, so this choice is a guess", False)
    elif "range" in known and not known["range"][0] <= value <= known["range"][1]:
        low, high = map(number_text, known["range"])
        text = f"{name}={number_text(value)} is outside what was measured ({low} to {high}), so this choice is a guess"
        yield Doubt(text, False)
    elif "labels" in known and not _names_one(str(value), known["labels"]):
        yield Doubt(f"the selector knows no {name} {str(value)!r}. {_choices(str(value), known['labels'])}", True)


def _names_one(word: str, labels: list[str]) -> bool:
    return word in labels or sum(label.casefold() == word.casefold() for label in labels) == 1
