"""Functions of a job's wildcards, for the rules.

They hold their values from the start. A lambda would look its names up later, when the user's Snakefile may have given
them other meanings, and Snakemake passes over a rule whose input function fails if its output exists.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any


def one_of(names: Iterable[object]) -> str:
    """A wildcard constraint."""
    return "|".join(re.escape(str(name)) for name in names) or "(?!)"


def by(wildcard: str, table: Mapping[str, Any], pick: Callable[[Any], Any] = lambda row: row) -> Callable[[Any], Any]:
    """Gives what `pick` takes from the table's row for the wildcard's value."""
    picked = {name: pick(row) for name, row in table.items()}
    return lambda wildcards: picked[wildcards[wildcard]]


def always(value: Any) -> Callable[[Any], Any]:
    """For a value that Snakemake takes only from a function."""
    return lambda wildcards: value
