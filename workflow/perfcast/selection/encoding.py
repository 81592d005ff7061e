"""Turn features into numbers between 0 and 1, by what the training instances show.

- A number becomes its quantile, which is blind to units, skew and outliers. Beyond the range it is clamped.
- A few sizes also give their products, as run times mostly follow those.
- A missing number becomes the median, with a column that says so.
- A label becomes a column for each of the commonest labels.
"""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_QUANTILES = np.linspace(0, 1, 65)
_MOST_LABELS = 64
_MOST_SIZES = 4
_FEWEST_SIZE_VALUES = 4


def size_features(features: pd.DataFrame) -> list[str]:
    """Those that look like sizes, if they are few enough for their products to mean something."""
    numeric = features.select_dtypes("number").items()
    sizes = [name for name, values in numeric if values.min() > 0 and values.nunique() >= _FEWEST_SIZE_VALUES]
    return sizes if 2 <= len(sizes) <= _MOST_SIZES else []


@dataclass(frozen=True)
class Encoding:
    """Each column is a JSON object: its `kind`, the `features` that it is made of, and what it learnt."""

    columns: list[dict[str, Any]]

    @classmethod
    def fit(cls, features: pd.DataFrame) -> "Encoding":
        features = features.sort_index(axis=1)
        numeric = list(features.select_dtypes("number"))
        products = [[name] for name in numeric]
        if sizes := size_features(features):
            products += [list(factors) for factors in dict.fromkeys([*itertools.combinations(sizes, 2), tuple(sizes)])]
        columns: list[dict[str, Any]] = []
        for names in products:
            values = pd.Series(features[names].to_numpy(float).prod(axis=1)).dropna()
            if values.nunique() > 1:
                knots = pd.Series(_QUANTILES).groupby(np.quantile(values, _QUANTILES)).mean()
                if len(knots) < 2:
                    knots = pd.Series([0.0, 1.0], [values.min(), values.max()])
                columns.append({"kind": "quantile", "features": names, "knots": [*knots.index], "ranks": [*knots]})
        missing = features[numeric].isna().T.drop_duplicates()  # features often go missing together
        columns += [
            {"kind": "missing", "features": [name]}
            for name, is_missing in missing.iterrows()
            if is_missing.nunique() > 1
        ]
        for name in features.columns.drop(numeric):
            counts = features[name].value_counts().sort_index().nlargest(_MOST_LABELS)
            labels = counts.index[(counts > 1) & (counts < len(features))]
            # Case is ignored, unless it alone tells two labels apart.
            is_exact = counts.index.map(str.casefold).has_duplicates
            columns += [
                {"kind": "label", "features": [name], "label": label if is_exact else label.casefold()}
                | ({"is_exact": True} if is_exact else {})
                for label in labels
            ]
        return cls(columns)

    def features(self) -> list[str]:
        """Those that are used. A constant one isn't."""
        return list(dict.fromkeys(name for column in self.columns for name in column["features"]))

    def __call__(self, features: pd.DataFrame) -> np.ndarray:
        encoded = np.zeros((len(features), max(len(self.columns), 1)), np.float32)
        for place, column in enumerate(self.columns):
            sources = features[column["features"]]
            if column["kind"] == "label":
                text = sources.iloc[:, 0].astype("str")
                encoded[:, place] = (text if column.get("is_exact") else text.str.casefold()) == column["label"]
            elif column["kind"] == "missing":
                encoded[:, place] = 0.5 * sources.iloc[:, 0].isna()
            else:
                ranks = np.interp(sources.to_numpy(float).prod(axis=1), column["knots"], column["ranks"])
                encoded[:, place] = np.nan_to_num(ranks, nan=0.5)
        return encoded
