"""Commands that were timed, parted into what stays the same and the values that were put in."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, combinations, islice, pairwise

import pandas as pd

from perfcast.selection.tools.benchmark_names import parsed, shared_start

_MOST_TEMPLATES = 2000  # that are tried for one command, in which a value such as 1 may stand many times by chance
_VALUE = r"((?:(?<==)-)?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?:[kKmMgG]i?[bB]?\b)?)"
# The 2 of v2.py is seldom a size, so numbers within words are tried only if no others vary.
_NUMBERS = (re.compile(rf"(?:(?<![A-Za-z\d.])|(?<=\s-[A-Za-z])){_VALUE}"), re.compile(_VALUE))
_OPTION = re.compile(r"(?:\s--?([A-Za-z][\w-]*)[ =]?|\s([A-Za-z]\w*)=)$")


def _possible_templates(command: str, values: Mapping[str, str]) -> Iterator[str]:
    """Each text that gives this command when the values are put in. Those with fewer placeholders come first."""
    spans = sorted(
        (found.start(), found.start() + len(value), name)
        for name, value in values.items()
        if value
        for found in re.finditer(f"(?={re.escape(value)})", command)
    )
    choices = chain.from_iterable(combinations(spans, count) for count in range(len(spans) + 1))
    for chosen in islice(choices, _MOST_TEMPLATES):
        if all(first[1] <= second[0] for first, second in pairwise(chosen)):
            text = command
            for start, end, name in reversed(chosen):
                text = f"{text[:start]}{{{name}}}{text[end:]}"
            yield text


def templates(commands: pd.Series, parameters: pd.DataFrame) -> pd.Series:
    """Each command as it was typed, such as `sha1sum {n}.txt`: the possible text that most commands share."""
    rows = list(zip(commands, map(tuple, parameters.fillna("").to_numpy()), strict=True))
    possible = {row: [*_possible_templates(row[0], dict(zip(parameters, row[1], strict=True)))] for row in {*rows}}
    counts = Counter(chain.from_iterable(possible.values()))
    return pd.Series([max(possible[row], key=counts.__getitem__) for row in rows], commands.index, dtype="str")


def _varying_numbers(commands: pd.Series, number: re.Pattern[str]) -> dict[str, dict[str, str]]:
    """For each command its numbers that differ in a command which is otherwise the same, and its template under ""."""
    alike = defaultdict(list)
    for command in commands.unique():
        program = re.match(r"(?:\w+=\S*\s+)*(\S*)", command)  # whose name, such as sha256sum, holds no parameter
        start, end = program.span(1) if program else (0, 0)
        before, after = number.split(command[:start]), number.split(command[end:])
        pieces = [*before[:-1], before[-1] + command[start:end] + after[0], *after[1:]]
        alike[tuple(pieces[::2])].append((command, pieces))
    options = {}
    for texts, group in alike.items():
        places = [place for place in range(1, 2 * len(texts) - 1, 2) if len({one[place] for _, one in group}) > 1]
        before_each = (_OPTION.search(" " * (place == 1) + texts[place // 2]) for place in places)
        options[texts] = {
            place: (option[1] or option[2]) if option else f"arg{order}"
            for order, (place, option) in enumerate(zip(places, before_each, strict=True))
        }
    # Options name the numbers only if all commands have the same ones. Otherwise they are matched by their order.
    sets = {tuple(sorted(names.values())) for names in options.values() if names}
    are_named = len(sets) == 1 and all(len({*names}) == len(names) for names in sets)
    found = {}
    for texts, group in alike.items():
        names = {
            place: name if are_named else f"arg{order}" for order, (place, name) in enumerate(options[texts].items())
        }
        for command, pieces in group:
            template = "".join(f"{{{names[place]}}}" if place in names else piece for place, piece in enumerate(pieces))
            found[command] = {"": template} | {name: pieces[place] for place, name in names.items()}
    return found


def templates_and_numbers(commands: pd.Series) -> tuple[pd.Series, pd.DataFrame]:
    """For commands that were typed out one by one, such as `./a 10`, `./a 20` and `./b 10`."""
    for number in _NUMBERS:
        found = parsed(commands, _varying_numbers(commands, number).__getitem__)
        if found.shape[1] > 1:
            break
    return found[""], found.drop(columns="")


def _short_names(words: list[list[str]]) -> list[str]:
    """Without the words with which all begin and end, if what is left still reads as a name."""
    end = shared_start([one[:0:-1] for one in words])
    words = [one[: len(one) - end] for one in words]
    start = shared_start(words)
    if not all(len(one) > start and re.match(r"[./]*[^\W\d]", one[start]) for one in words):
        start = 0
    names = (" ".join(one[start:]).removeprefix("./") for one in words)
    return [re.sub(r"""^([^'"]*)['"]([^'"]*)$""", r"\1\2", name) for name in names]  # a quote whose partner went


def name_parts(templates: pd.Series) -> pd.DataFrame:
    """A short name for each command. If they are every combination of some words, each of those is a part instead."""
    distinct = templates.unique()
    words = [template.split() for template in distinct]
    grid = pd.DataFrame([dict(enumerate(one)) for one in words], distinct, dtype="str").rename(
        columns=lambda place: f"word{place}" if place else "program"
    )
    counts = grid.nunique(dropna=False)
    if (counts > 1).sum() > 1 and math.prod(counts.tolist()) == len(distinct) and grid.notna().all(axis=None):
        grid["program"] = grid["program"].str.removeprefix("./")
        return grid.loc[templates].set_axis(templates.index)
    names = _short_names(words)
    return templates.map(dict(zip(distinct, names if len({*names}) == len(names) else distinct, strict=True))).to_frame(
        "command"
    )
