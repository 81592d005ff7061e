"""Names and numbers as a reader sees them. Names come from the profiled program, and may hold any character."""

import re
from collections.abc import Sequence

from perfcast.report.page.numbers import percent
from perfcast.report.page.text import printable
from perfcast.sites.counts import ProcessCounts, Site
from perfcast.sites.names import unnamed_code

NAME_WIDTH = 70
_MAX_NESTING = 12
_LEFT_OUT = "\0" * len("<...>")  # without brackets, so that the arguments around it can match next
_TEMPLATE_ARGUMENTS = re.compile(r"<(?<=\w<)(?<!operator<)[^<>]*>")
_PARAMETERS = re.compile(r"\((?!anonymous namespace)[^()]{8,}\)")


def elided(text: str, width: int) -> str:
    """Printable, and without its middle if it is too long."""
    text = printable(text)
    kept = (width - 3) // 2
    return text if len(text) <= width else f"{text[:kept]}...{text[-kept:]}"


def _without_return_type(name: str) -> str:
    """Of C++ names, only those of function templates start with one."""
    depth = start = 0
    for at, character in enumerate(name):
        if not depth and character == "(" and not name.startswith("(anonymous namespace)", at):
            return name[start:] if name[:at].endswith(">") and "operator" not in name[:at] else name
        depth += (character in "<(") - (character in ">)")
        if not depth and character == " ":
            start = at + 1
    return name


def short_name(function: str, width: int = NAME_WIDTH) -> str:
    """A long name loses its return type, its template arguments, innermost first, and at last its middle.

    Its parameters go before the outermost arguments do, since those tell a template's instances apart.
    """
    name = printable(function)
    if len(name) > width:
        name = _without_return_type(name)
    for _ in range(_MAX_NESTING):
        if len(name) <= width:
            break
        shorter, found = _TEMPLATE_ARGUMENTS.subn(_LEFT_OUT, name)
        if not _TEMPLATE_ARGUMENTS.search(shorter):
            bare = _PARAMETERS.sub("(...)", name)
            if not found or (len(bare) <= width and _TEMPLATE_ARGUMENTS.search(bare)):
                name = bare
                break
        name = shorter
    return elided(name.replace(_LEFT_OUT, "<...>"), width)


def base_name(path: str) -> str:
    return elided(path.rpartition("/")[2], 40)


def function_name(function: str) -> str:
    return short_name(function) or "unnamed code"


def location(site: Site) -> str:
    """The source line, or else as much as is known."""
    if site.file:
        return base_name(site.file) + f":{site.line}" * bool(site.line)
    return object_name(site.object, site.function)


def object_name(path: str, function: str) -> str:
    """Nothing if the function has no name but its object's."""
    return "" if function == unnamed_code(path) else base_name(path)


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
