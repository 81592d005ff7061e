"""Which functions of two profiles are the same, although the program was rebuilt, moved or renamed.

A function is known by its name and its object's. Paths, source lines and process numbers play no part.
"""

import re
from itertools import product

import pandas as pd

from perfcast.sites.names import is_region, unnamed_code

_UNNAMED, _GENERATED = "[code without a name]", "[generated code]"
_LIBRARY_VERSION = re.compile(r"(?<=\.so)(?:\.\d+)+\Z")


def _object_name(path: str) -> str:
    """Generated code is all one object, as its addresses change from run to run."""
    return _GENERATED if is_region(path) else _LIBRARY_VERSION.sub("", path.rpartition("/")[2])


def _without_places(sites: pd.DataFrame) -> pd.DataFrame:
    paths = sites.object.unique()
    is_unnamed = (sites.function == "") | (
        sites.function == sites.object.map({path: unnamed_code(path) for path in paths})
    )
    return sites.assign(
        object=sites.object.map({path: _object_name(path) for path in paths}),
        function=sites.function.mask(is_unnamed, _UNNAMED),
    )


def _functions(sites: pd.DataFrame, other: pd.DataFrame) -> dict[str, set[str]]:
    """Of each object file that the other profile lacks."""
    alone = sites[~sites.object.isin([*other.object.unique(), _GENERATED, ""])]
    return {name: set(functions) for name, functions in alone.groupby("object").function}


def _renamed_objects(old: pd.DataFrame, new: pd.DataFrame) -> list[tuple[str, str]]:
    """Objects that only one profile has are paired by the share of functions that they have in common, best first."""
    gone, come = _functions(old, new), _functions(new, old)
    shares = {
        (before, after): len(gone[before] & come[after]) / len(gone[before] | come[after])
        for before, after in product(gone, come)
    }
    pairs = []
    for before, after in sorted(shares, key=lambda pair: -shares[pair]):
        if shares[before, after] and before in gone and after in come:
            pairs.append((before, after))
            del gone[before], come[after]
    return pairs


def matched(old: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two tables of sites, in which the same function has the same `object` and `function`.

    An object that was renamed is called "OLD → NEW" in both.
    """
    old, new = _without_places(old), _without_places(new)
    pairs = _renamed_objects(old, new)
    old_names = {before: f"{before} → {after}" for before, after in pairs}
    new_names = {after: f"{before} → {after}" for before, after in pairs}
    return old.assign(object=old.object.replace(old_names)), new.assign(object=new.object.replace(new_names))
