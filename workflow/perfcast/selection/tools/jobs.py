"""Benchmarks that share a file but do different jobs. A hash that is faster than a sort is no advice."""

import re
from typing import NoReturn

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from perfcast.errors import PerfcastError
from perfcast.selection.tools.benchmark_names import shared_start

_KEEP = "Keep one job's benchmarks with --only REGEX"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# An algorithm is doubted unless it shares this much of its instances, and of those of the one that was timed most.
_SHARE_OF_ITS, _SHARE_OF_MOST = 0.8, 0.5
_MOST_SHOWN = 4


def some(values: pd.Series, separator: str = ", ") -> str:
    distinct = sorted(values.unique())
    return separator.join([*distinct[:_MOST_SHOWN], *["..."] * (len(distinct) > _MOST_SHOWN)])


def _sets(algorithms: pd.Series, groups: pd.Series) -> str:
    return some(algorithms.groupby(groups).agg(lambda members: f"({some(members)})"), " and ")


def refuse_groups(algorithms: pd.Series, groups: pd.Series) -> NoReturn:
    raise PerfcastError(
        f"the benchmarks fall into groups that may do different jobs: {_sets(algorithms, groups)}.\n"
        f"{_KEEP}. If all do the same job, give --algorithm benchmark"
    )


def refuse_families(algorithms: pd.Series) -> None:
    """Names such as sort_a, sort_b, hash_x and hash_y, of which several share each of several first words."""
    names = pd.Series(algorithms.unique())
    if names.str.contains(" ").any():  # commands, which begin with a program and not with a job
        return
    words = [_WORD.findall(name) for name in names]
    shared = shared_start(words)
    families = pd.Series(["".join(one[shared : shared + 1]) for one in words])
    if (families.value_counts() > 1).sum() > 1:
        refuse_groups(names, families)


def refuse_unshared(algorithms: pd.Series, instances: pd.Series, is_confirmed: bool, chosen: str) -> None:
    """Algorithms that were timed on other arguments. With --algorithm, it is enough that they overlap."""
    codes, names = pd.factorize(algorithms, sort=True)
    timed = (csr_array((np.ones(len(codes)), (codes, instances))) > 0).astype(int)
    shared = (timed @ timed.T).toarray()
    count, groups = connected_components(shared)
    if count > 1:
        raise PerfcastError(
            f"{_sets(pd.Series(names), pd.Series(groups))} were timed on different arguments, so can't be compared.\n"
            f"{_KEEP}. If an argument tunes an algorithm, list the others with --features"
        )
    each = shared.diagonal()
    most = each.argmax()
    is_odd = (shared[most] < _SHARE_OF_ITS * each) | (shared[most] < _SHARE_OF_MOST * each[most])
    if is_odd.any() and not is_confirmed:
        odd = is_odd.argmax()
        raise PerfcastError(
            f"{names[odd]} and {names[most]} may do different jobs: they were timed on {each[odd]:,} and"
            f" {each[most]:,} instances, and share {shared[most, odd]:,}.\n"
            f"{_KEEP}. If all do the same job, give --algorithm {chosen}"
        )
