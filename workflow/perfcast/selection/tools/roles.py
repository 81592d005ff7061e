"""Which of a benchmark's name and parameters is the algorithm, and which describe the instance."""

import keyword
import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.output.name_lists import listed
from perfcast.selection.timing_table import NOT_FEATURES
from perfcast.selection.tools import jobs
from perfcast.selection.tools.benchmark_names import without_folders
from perfcast.selection.tools.grouping import determines, telling_apart
from perfcast.selection.tools.results import Results
from perfcast.user_input.user_table import is_missing, key, numbers

_WHOLE_NAME = ("benchmark", "name", "command")
_ALGORITHM = re.compile(r"algorithm_?|algo?|impl|implementation")
_INPUT = re.compile(
    r"(?:\w+_)?(?:input|file|file_?name|data|data_?set|corpus|graph|matrix|workload|dist|distribution|pattern|order"
    r"|dtype|shape|size|length|n)"
)
_SIZE = r"-?[\d.]+(?:e[-+]?\d+)? ?(?:[kmg]i?b?)?|\d+(?:x\d+)+"
_NUMBER_TYPE = r"(?:std::)?(?:u?int|float)(?:\d+(?:_t)?)?|[iuf](?:8|16|32|64)|double|long|short|char|byte"
_DATA_FILE = r".+\.(?:txt|csv|tsv|json|xml|dat|log|tar|gz|mtx|png|jpe?g|fasta|fastq)"
_INPUT_VALUE = f"(?i)(?:{_SIZE}|{_NUMBER_TYPE}|{_DATA_FILE})"
_MAIN_PARTS = ("function", "method", "command", "program")


class Roles(NamedTuple):
    algorithms: pd.Series
    algorithm_from: list[str]
    features: pd.DataFrame
    unlisted: pd.DataFrame  # parameters that tell instances apart, but that the user left out of the features
    dropped: list[str]  # parameters that differ between the algorithms on one instance
    others: list[str]  # counters and added columns, but for the algorithm's


def _identifier(name: str) -> str:
    """A name that an exported selector can take as an argument, and that means nothing special in a timing table."""
    name = re.sub(r"\W+", "_", key(name)).strip("_")
    name = name if name.isidentifier() else f"arg_{name}"
    return name + "_" * (keyword.iskeyword(name) or name in NOT_FEATURES)


def _joined(columns: pd.DataFrame) -> pd.Series:
    joined = pd.Series("", columns.index, dtype="str")
    for _, column in columns.items():
        joined += ("/" + column).fillna("")
    return joined.str.removeprefix("/")


def _text(columns: pd.DataFrame) -> pd.DataFrame:
    text = columns.astype("str")
    return text.mask(text == "")


def _typed(column: pd.Series) -> pd.Series:
    values = numbers(column)
    return values if values.notna().any() and (values.notna() | is_missing(column)).all() else column


class Columns:
    """All that may describe a benchmark, under the names that the selector will use."""

    def __init__(self, results: Results) -> None:
        parts = _text(results.name_parts).dropna(axis=1, how="all")
        # Beside BM_std, the 8 of BM_radix<8> is a piece of that algorithm's name.
        main = next(name for name in _MAIN_PARTS if name in parts)
        pieces = [name for name in parts if name == main or parts[name].isna().any()]
        parts = parts.assign(**{main: _joined(parts[pieces])}).drop(columns=[*{*pieces} - {main}])
        parameters = _text(results.parameters).rename(columns=_identifier)
        if parameters.columns.has_duplicates:
            twice = parameters.columns[parameters.columns.duplicated()][0]
            raise PerfcastError(f"two parameters would both be named {twice}: rename one, or keep one with --only")
        parts = parts.rename(columns=lambda name: "benchmark_" * (name in parameters) + name)
        self.parts, self.own = list(parts), [*parts, *parameters]
        self.main = "benchmark_" * (main in parameters) + main
        others = _text(results.table[[*results.counters, *results.added, *results.settings]]).rename(
            columns=_identifier
        )
        text = pd.concat([parts, parameters, others], axis=1)
        self.text, self.table = text.loc[:, ~text.columns.duplicated()], results.table
        given = [name for name in map(_identifier, (*results.counters, *results.added)) if name not in self.own]
        self.others = [name for name in given if self.text[name].notna().any()]
        self.added = [name for name in map(_identifier, results.added) if name not in self.own]
        self.varied = [name for name in self.own if self.text[name].nunique(dropna=False) > 1]

    def typed(self, names: Sequence[str]) -> pd.DataFrame:
        """As numbers, where all of a column's values are."""
        return pd.DataFrame({name: _typed(self.text[name]) for name in names}, self.text.index)

    def labels(self) -> list[str]:
        """Those that vary and could name an algorithm."""
        return [name for name in self.varied if not self._is_input(name)]

    def _is_input(self, name: str) -> bool:
        column, main = self.text[name], self.text[self.main]
        has_input_values = bool(column.dropna().str.fullmatch(_INPUT_VALUE).all())
        if name not in self.parts:
            return has_input_values or bool(_INPUT.fullmatch(name)) or pd.api.types.is_numeric_dtype(_typed(column))
        # Beside BM_merge<32>, the 8 of BM_radix<8> tunes that algorithm. An input is given to all.
        return has_input_values and name != self.main and column.groupby(main).nunique().min() == column.nunique()

    def named(self, given: str, option: str) -> list[str]:
        """The user may name a parameter as the CSV's header does, and the whole name by the column that holds it."""
        bare = re.sub(r"^(?:param:|parameter_|target_|job_)_?", "", key(given))
        for name in map(_identifier, (given, bare)):
            if name in self.text:
                return [name]
        if key(given) in (*_WHOLE_NAME, "target", "fullname"):
            return [name for name in self.parts if name in self.varied] or self.parts[-1:]
        raise PerfcastError(f"{option} can't be {given.strip()}. It may name {listed(self.text)}")

    def as_listed(self, names: Sequence[str], features: Sequence[str]) -> tuple[pd.DataFrame, dict[str, str]]:
        """These features, and their new names. One that the user listed by its column keeps that column's name."""
        values, renamed = self.typed(names), {}
        for column in (key(given) for given in features):
            if column in self.table and column not in NOT_FEATURES:
                own = self.named(column, "--features")
                if column not in _WHOLE_NAME:
                    renamed[own[0]] = column
                elif determines(self.text[own], self.table[column]):  # and so holds no arguments
                    values = values.drop(columns=own, errors="ignore").assign(**{column: self.table[column]})
        return values.rename(columns=renamed), renamed

    def described(self, names: Sequence[str]) -> str:
        return ", ".join(f"{name} ({jobs.some(self.text[name].dropna())})" for name in names)


def _guess_algorithm(columns: Columns) -> list[str]:
    text = columns.text
    plain = [name for name in (*columns.varied, *columns.added) if _ALGORITHM.fullmatch(name)]
    if len(plain) == 1 and text[plain[0]].notna().all() and text[plain[0]].nunique() > 1:
        return plain
    labels = columns.labels()
    finest = [name for name in labels if all(determines(text[[name]], text[other]) for other in labels)]
    if labels and finest == labels:
        chosen = [name for name in labels if name in columns.parts] or labels[:1]
        if chosen[0] in columns.parts:
            jobs.refuse_families(_joined(text[chosen]))
        return chosen
    if finest and {*labels} <= {*columns.parts}:
        jobs.refuse_groups(text[finest[0]], text[next(name for name in labels if name not in finest)])
    if not labels and len(columns.varied) < 2:
        raise PerfcastError(
            f"there is only one algorithm, {_joined(text[columns.parts]).iloc[0]}, so nothing to select"
        )
    raise PerfcastError(
        f"the algorithm could be {columns.described(labels or columns.varied)}.\n"
        "Name it with --algorithm, or several with commas. If the benchmarks do different jobs, use --only REGEX"
    )


def assign(results: Results, algorithm: str | None, features: Sequence[str] | None) -> Roles:
    """`algorithm` and `features` are the user's options."""
    columns = Columns(results)
    text = columns.text
    wanted = [name for given in features or () for name in columns.named(given, "--features")]
    named = algorithm.split(",") if algorithm else []
    chosen = [*dict.fromkeys(name for given in named for name in columns.named(given, "--algorithm"))]
    # Commands such as `{program} {n}` differ, but in a parameter and not in what is left of the name.
    if not chosen or (key(algorithm) in _WHOLE_NAME and not {*chosen} & {*columns.varied}):
        columns.varied = [name for name in columns.varied if name not in wanted]
        chosen = _guess_algorithm(columns)
    if both := [name for name in wanted if name in chosen]:
        raise PerfcastError(f"{both[0]} is the algorithm, so it can't be a feature")
    rest = [name for name in columns.varied if name not in (*chosen, *wanted)]
    unlisted: list[str] = []
    if features:
        needed = telling_apart(text[[*chosen, *wanted]], text[rest])
        # A parameter that some algorithms lack, such as a block size, makes several algorithms of the others.
        tuning = [name for name in needed if text[name].isna().groupby(_joined(text[chosen])).all().any()]
        chosen, unlisted = [*chosen, *tuning], [name for name in needed if name not in tuning]
    else:
        # Unless the user has named the algorithm, a number that differs between them may mean different inputs.
        doubtful = rest if algorithm else columns.labels()
        wanted = [name for name in rest if name not in doubtful or not determines(text[chosen], text[name])]
        wanted += telling_apart(text[[*columns.own, *chosen]], text[columns.added])
    algorithms = _joined(text[chosen].apply(without_folders))
    if key(algorithm) in _WHOLE_NAME and key(algorithm) in results.table:
        in_full = results.table[key(algorithm)].astype("str")  # the user asked for the names as this column has them
        if determines(text[chosen], in_full) and in_full.nunique() == algorithms.nunique():
            algorithms = in_full
    if (algorithms == "").any():
        raise PerfcastError(
            f"{_joined(text[columns.own])[algorithms == ''].iloc[0]} has no {' or '.join(chosen)}."
            f" Leave it out with --only REGEX, or give --algorithm benchmark,{chosen[0]}"
        )
    if not wanted:
        others = listed(columns.others)
        raise PerfcastError(
            "the benchmarks have no parameter that could be a feature: time each algorithm on several inputs"
            + f", or list with --features those of {others} that describe the input" * bool(others)
        )
    instances = text[[*dict.fromkeys([*wanted, *unlisted])]]
    values, renamed = columns.as_listed([*dict.fromkeys(wanted)], features or ())
    return Roles(
        algorithms,
        [name.removesuffix("_") for name in chosen],
        values,
        text[unlisted],
        [name for name in rest if name not in (*chosen, *instances) and not determines(instances, text[name])],
        [renamed.get(name, name) for name in columns.others if name not in chosen],
    )
