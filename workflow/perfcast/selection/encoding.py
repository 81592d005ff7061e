"""Turn features into numbers between 0 and 1, by what the training instances show.

- A number becomes its quantile, which is blind to units, skew and outliers. Beyond the range it is clamped.
- A few sizes also give their products and ratios, as run times mostly follow the work and the shape.
- A missing number becomes the median, with a column that says so.
- A label becomes a column for each of the commonest labels.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_QUANTILES = np.linspace(0, 1, 65)
_MOST_LABELS = 64
_MOST_SIZES = 4
_FEWEST_SIZE_VALUES = 4


class Term(NamedTuple):
    """A numeric feature, a product of several, or a ratio."""

    factors: tuple[str, ...]
    divisors: tuple[str, ...] = ()

    def values(self, features: pd.DataFrame) -> np.ndarray:
        with np.errstate(all="ignore"):
            return product(features, self.factors) / product(features, self.divisors)


def product(features: pd.DataFrame, names: Iterable[str]) -> np.ndarray:
    return math.prod((features[name].to_numpy(float) for name in names), start=np.ones(len(features)))


def terms(features: pd.DataFrame) -> list[Term]:
    """Each numeric feature and, if those that look like sizes are few, their products and ratios."""
    numeric = features.select_dtypes("number")
    found = [Term((name,)) for name in numeric]
    sizes = [name for name, values in numeric.items() if values.min() > 0 and values.nunique() >= _FEWEST_SIZE_VALUES]
    if 2 <= len(sizes) <= _MOST_SIZES:
        pairs = list(itertools.combinations(sizes, 2))
        found += [
            *map(Term, dict.fromkeys([*pairs, tuple(sizes)])),
            *(Term((over,), (under,)) for over, under in pairs),
        ]
    return found


@dataclass(frozen=True)
class Encoding:
    """Each column is a JSON object: its `kind`, the `features` that it is made of, and what it learnt."""

    columns: list[dict[str, Any]]

    @classmethod
    def fit(cls, features: pd.DataFrame) -> Encoding:
        features = features.sort_index(axis=1)
        numeric = list(features.select_dtypes("number"))
        columns = [column for term in terms(features) if (column := _quantile_column(term, term.values(features)))]
        missing = features[numeric].isna().T.drop_duplicates()  # features often go missing together
        columns += [
            {"kind": "missing", "features": [name]}
            for name, is_missing in missing.iterrows()
            if is_missing.nunique() > 1
        ]
        for name in features.columns.drop(numeric):
            counts = _commonest_labels(features[name])
            labels = counts.index[(counts > 1) & (counts < len(features))]
            # Case is ignored, unless it alone tells two labels apart.
            exact = counts.index[counts.index.map(str.casefold).duplicated(keep=False)]
            columns += [
                {"kind": "label", "features": [name]}
                | ({"label": label, "is_exact": True} if label in exact else {"label": label.casefold()})
                for label in labels
            ]
        return cls(columns)

    def features(self) -> list[str]:
        """Those that are used. A constant one isn't."""
        return list(dict.fromkeys(name for column in self.columns for name in column["features"]))

    def labels(self, features: pd.DataFrame) -> dict[str, list[str]]:
        """The commonest ones of each feature whose labels are used, as these instances spell them."""
        names = dict.fromkeys(column["features"][0] for column in self.columns if column["kind"] == "label")
        return {name: _commonest_labels(features[name]).index.tolist() for name in names if name in features}

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        encoded = np.zeros((len(features), max(len(self.columns), 1)), np.float32)
        for place, column in enumerate(self.columns):
            if column["kind"] == "label":
                text = features[column["features"][0]].astype("str")
                encoded[:, place] = (text if column.get("is_exact") else text.str.casefold()) == column["label"]
            elif column["kind"] == "missing":
                encoded[:, place] = 0.5 * features[column["features"][0]].isna()
            else:
                encoded[:, place] = np.nan_to_num(_ranks(column, features), nan=0.5)
        return encoded


def _commonest_labels(column: pd.Series) -> pd.Series:
    """With their counts."""
    return column.value_counts().sort_index().nlargest(_MOST_LABELS)


def _quantile_column(term: Term, values: np.ndarray) -> dict[str, Any] | None:
    values = values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        return None
    knots, places = np.unique(np.quantile(values, _QUANTILES), return_inverse=True)
    ranks = np.bincount(places, _QUANTILES) / np.bincount(places)
    column = {"kind": "quantile", "features": [*term.factors, *term.divisors], "divisors": len(term.divisors)}
    return column | {"knots": knots.tolist(), "ranks": ranks.tolist(), "is_log": bool(knots[0] > 0)}


def _ranks(column: dict[str, Any], features: pd.DataFrame) -> np.ndarray:
    """Between two knots of a positive number, such as the sizes 64 and 512, ranks follow its logarithm."""
    names, knots = tuple(column["features"]), np.array(column["knots"])
    factors = len(names) - column.get("divisors", 0)
    values = Term(names[:factors], names[factors:]).values(features)
    if column.get("is_log"):
        values, knots = np.log(np.maximum(values, knots[0])), np.log(knots)
    return np.interp(values, knots, column["ranks"]).clip(0, 1)  # a slope overflows between knots as close as 1e-310
