"""The templates of pages. Each extends frame.html, and escapes all that it is given."""

from pathlib import Path

import jinja2

from perfcast import __version__
from perfcast.report.page.numbers import Number


def load(name: str, *parts: str) -> jinja2.Template:
    """Compiles a template, the frame and the `parts` that it includes. Names are paths below perfcast/report."""
    loader = jinja2.FileSystemLoader(Path(__file__).parents[1])
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, auto_reload=False)
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    environment.globals["version"] = __version__
    for part in ("page/frame.html", "page/page.css", *parts):
        environment.get_template(part)
    return environment.get_template(name)
