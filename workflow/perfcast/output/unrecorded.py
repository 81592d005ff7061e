"""Recognise the files of perfcast 0.1, which kept no record of them.

Its tables and pages say in their contents who wrote them, and vouch for the files that it always wrote beside them. The
page, or a marker, was the last thing that it wrote, so a file that is newer has been changed.
"""

import html
import re
from contextlib import suppress
from pathlib import Path

lazy import pyarrow.parquet as pq  # planning does without it

_NETWORK = ("model.json", "weights.safetensors", "curve.parquet")
_MODELS = ("uniform", "marginal", "delta", "ngram", "lstm", "wavenet", "samplernn", "mixer")
_SELECTOR = ("selector.json", "forest.safetensors", "pairwise/[0-9]*-[0-9]*.libsvm")
# A table, the command that writes it, and the files that go with it.
_TABLES = {
    "predictions.parquet": ("select", ["metrics.json", *(f"model/{name}" for name in _SELECTOR)]),
    "scores.parquet": (
        "forecast",
        [f"models/{model}/{name}" for model in _MODELS for name in (*_NETWORK, "likelihoods.parquet")]
        + [f"forecaster/{name}" for name in (*_NETWORK, "outcomes.parquet")],
    ),
    "likelihoods.parquet": ("fit", [*_NETWORK]),
    "outcomes.parquet": ("fit", [*_NETWORK]),
    "shapes.parquet": ("paper", ["planes.parquet", "convergence.parquet", "metrics.json", "float??-*weighted.libsvm"]),
}
# The same for a page, by how its title starts.
_PAGES = {
    "Algorithm selection for ": ("select", []),
    "Predictability of miss rates": ("forecast", []),
    "Cache profile of ": ("report", ["miss_ratio.csv", "working_set.csv"]),
    "perfcast: ": ("report", ["summary.txt"]),
}
_STARTS = {
    "metrics.json": (b'{\n "objective"', b'{\n "blas"'),
    "selector.json": (b'{\n "algorithms"',),
    "model.json": (b'{\n "model"',),
    "miss_ratio.csv": (b"stream,line_bytes,",),
    "working_set.csv": (b"window,stream,",),
}
_SNAKEMAKES_MARKER = ".snakemake_timestamp"
_MARKERS = [f"{folder}/.perfcast" for folder in ("figures", "model", "models", "forecaster")]
_COPYING_SECONDS = 2  # by which a copy of the folder may put its files' times out of order


def _looks_ours(path: Path) -> bool:
    if path.suffix == ".parquet":
        with suppress(OSError, ValueError):
            return b"perfcast" in (pq.read_metadata(path).metadata or {})
        return False
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(32).startswith(_STARTS.get(path.name, b""))


def _of_page(path: Path) -> dict[str, str]:
    page = path.read_text("utf-8", "replace") if path.is_file() else ""
    if not re.search(r"<footer>Made by perfcast 0\.1\.0\.[^<]*</footer>\n</body>\n</html>\Z", page):
        return {}
    figures = [f"figures/{html.unescape(name)}" for name in re.findall(r"<code>([^</]+)</code></figcaption>", page)]
    return {
        name: command
        for title, (command, beside) in _PAGES.items()
        if f"<title>{title}" in page
        for name in (path.name, *figures, *beside)
    }


def outputs(folder: Path) -> list[tuple[str, str, bool]]:
    """Each file's name within the folder, the command that wrote it, and whether it is unchanged as far as is known."""
    found = _of_page(folder / "report.html")
    markers = [name for name in (*_MARKERS, _SNAKEMAKES_MARKER) if (folder / name).is_file()]
    if not (last_written := markers or [name for name in found if name == "report.html"]):
        return []
    finished = max((folder / name).stat().st_mtime for name in last_written) + _COPYING_SECONDS
    for table, (command, patterns) in _TABLES.items():
        if (folder / table).is_file() and _looks_ours(folder / table):
            paths = [path for pattern in (table, *patterns) for path in folder.glob(pattern)]
            found |= {str(path.relative_to(folder)): command for path in paths}
    commands = {name.partition("/")[0]: command for name, command in found.items()}
    found |= {name: commands[parent] for name in markers if (parent := name.partition("/")[0]) in commands}
    return [
        (name, command, (folder / name).stat().st_mtime <= finished)
        for name, command in found.items()
        if _looks_ours(folder / name)
    ]
