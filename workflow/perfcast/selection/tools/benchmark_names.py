"""Taking benchmarks' names apart."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd


def parsed(texts: pd.Series, parse: Callable[[str], Mapping[str, Any]]) -> pd.DataFrame:
    """A column for each key that `parse` finds in any of the texts. A text that is repeated is parsed once."""
    codes, distinct = pd.factorize(texts.fillna(""))
    return pd.DataFrame([*map(parse, distinct)], range(len(distinct)), dtype="str").iloc[codes].set_axis(texts.index)


def shared_start(names: Sequence[Sequence[str]]) -> int:
    """The number of words with which all these names begin."""
    differing = (place for place, words in enumerate(zip(*names, strict=False)) if len({*words}) > 1)
    return next(differing, min(map(len, names)))
