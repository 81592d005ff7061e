"""Taking benchmarks' names apart."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

# An absolute path's folders, if it has several: /dev/zero and sed's /x/d give nothing away.
_FOLDERS = re.compile(r"""(?<![^\s'"=<>])(?:[A-Za-z]:)?[/\\]((?:[\w.@+-]+[/\\]){2,})""")


def parsed(texts: pd.Series, parse: Callable[[str], Mapping[str, Any]]) -> pd.DataFrame:
    """A column for each key that `parse` finds in any of the texts. A text that is repeated is parsed once."""
    codes, distinct = pd.factorize(texts.fillna(""))
    return pd.DataFrame([*map(parse, distinct)], range(len(distinct)), dtype="str").iloc[codes].set_axis(texts.index)


def without_folders(texts: pd.Series) -> pd.Series:
    """Paths keep only the last folders that tell the texts apart, as the others may name a user or a machine."""
    distinct = texts.dropna().unique()

    def shortened(text: str, kept: int) -> str:
        return _FOLDERS.sub(lambda path: "".join(re.findall(r".+?[/\\]", path[1])[::-1][:kept][::-1]), text)

    for kept in range(max(map(len, distinct), default=0)):
        short = {text: shortened(text, kept) for text in distinct}
        if len({*short.values()}) == len(short):
            return texts.map(short)
    return texts


def shared_start(names: Sequence[Sequence[str]]) -> int:
    """The number of words with which all these names begin."""
    differing = (place for place, words in enumerate(zip(*names, strict=False)) if len({*words}) > 1)
    return next(differing, min(map(len, names)))
