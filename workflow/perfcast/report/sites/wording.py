"""Names and numbers as a reader sees them. Names come from the profiled program, and may hold any character."""

import re
from collections.abc import Sequence

from perfcast.report.page.numbers import percent
from perfcast.sites.counts import ProcessCounts, Site

NAME_WIDTH = 70
_MAX_NESTING = 12
_TEMPLATE_ARGUMENTS = re.compile(r"<(?<=\w<)(?<!operator<)[^<>]*>")
_PARAMETERS = re.compile(r"\((?!anonymous namespace)[^()]{8,}\)")


def printable(text: str) -> str:
    """Control characters, marks that reorder text and undecodable bytes are written as escapes."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def elided(text: str, width: int) -> str:
    """Printable, and without its middle if it is too long."""
    text = printable(text)
    kept = (width - 3) // 2
    return text if len(text) <= width else f"{text[:kept]}...{text[-kept:]}"


def short_name(function: str, width: int = NAME_WIDTH) -> str:
    """A long name loses its template arguments, innermost first, then its parameters, and then its middle."""
    name = printable(function)
    for _ in range(_MAX_NESTING):
        if len(name) <= width:
            break
        name, found = _TEMPLATE_ARGUMENTS.subn("\0" * len("<...>"), name)
        if not found:
            name = _PARAMETERS.sub("(...)", name)
            break
    return elided(name.replace("\0" * len("<...>"), "<...>"), width)


def base_name(path: str) -> str:
    return elided(path.rpartition("/")[2], 40)


def function_name(function: str) -> str:
    return short_name(function) or "unnamed code"


def location(site: Site) -> str:
    """The source line, or else as much as is known."""
    if site.file:
        return base_name(site.file) + f":{site.line}" * bool(site.line)
    return base_name(site.object)


def process_name(process: ProcessCounts) -> str:
    return f"process {process.process} ({base_name(process.program)})"


def share(part: float, whole: float) -> str:
    """A percentage that is rounded neither to nothing nor to all."""
    if not whole:
        return str(percent(None))
    if 0 < part < whole / 1000:
        return "<0.1%"
    if 0 < whole - part < whole / 1000:
        return ">99.9%"
    return f"{part / whole:.0%}" if part in (0, whole) else str(percent(part / whole))


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def listed(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else items[0]
