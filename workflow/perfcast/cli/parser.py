"""What subcommands share."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from perfcast.errors import PerfcastError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def command(commands: Any, name: str, run: Callable[[argparse.Namespace], None], example: str) -> Parser:
    """A subcommand, described by the docstring of the function that runs it."""
    parser = commands.add_parser(
        name,
        help=run.__doc__,
        description=run.__doc__,
        epilog=f"example:\n  perfcast {name} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    return parser


def given(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The options that the user set. Settings hold the defaults and the checks."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def assignments(words: Sequence[str], form: str, option: str = "") -> list[tuple[str, str]]:
    """Words of the `form` NAME=VALUE. `option` leads the message about one that isn't."""
    if wrong := [word for word in words if "=" not in word[1:]]:
        raise PerfcastError(f"{option}{wrong[0]}: write {form}")
    return [(name, value) for name, _, value in (word.partition("=") for word in words)]


def text(word: str) -> str:
    """A word to look for in a UTF-8 table. In an ASCII locale Python leaves its bytes undecoded."""
    return word.encode("utf-8", "surrogateescape").decode("utf-8", "replace")
