"""A YAML loader keeps the last of two equal keys without a word, so config files are checked for them as written."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import yaml

from perfcast.errors import PerfcastError


def refuse_repeated_keys(paths: Iterable[str | Path]) -> None:
    for path in paths:
        with suppress(yaml.YAMLError), Path(path).open("rb") as file:  # Snakemake has read it, so it may be JSON
            _check(yaml.compose(file, yaml.SafeLoader), path, (), set())


def _check(node: yaml.Node | None, path: str | Path, keys: tuple[str, ...], visited: set[int]) -> None:
    if id(node) in visited:  # through an alias
        return
    visited.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        for place, item in enumerate(node.value):
            _check(item, path, (*keys, str(place)), visited)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines and name != "<<":
                raise PerfcastError(
                    f"{path}, line {line}: {'.'.join([*keys, name])} is already set on line {lines[name]}:"
                    " rename one, or merge them"
                )
            lines[name] = line
            _check(value, path, (*keys, name), visited)
