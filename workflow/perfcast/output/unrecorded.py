"""Recognise perfcast's files in a folder that has no record of them.

perfcast 0.1 kept no record, and a folder that is copied without its hidden files loses it. A command's tables and
page say in their contents who wrote them, and vouch for the files that the command always writes beside them.
"""

import html
import math
import re
from pathlib import Path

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
# Version 0.1 left an empty file in each subfolder as it finished, so a file that is newer has been changed.
_MARKERS = [f"{folder}/.perfcast" for folder in ("figures", "model", "models", "forecaster")]
_COPYING_SECONDS = 2  # by which a copy of the folder may put its files' times out of order


def _is_our_table(path: Path) -> bool:
    import pyarrow.parquet as pq  # planning does without it

    try:
        return b"perfcast" in (pq.read_metadata(path).metadata or {})
    except (OSError, ValueError):
        return False


def _of_page(path: Path) -> dict[str, str]:
    page = path.read_text("utf-8", "replace") if path.is_file() else ""
    if not re.search(r"<footer>Made by perfcast [^<]*</footer>\n</body>\n</html>\Z", page):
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
    for table, (command, patterns) in _TABLES.items():
        if (folder / table).is_file() and _is_our_table(folder / table):
            paths = [path for pattern in (table, *patterns) for path in folder.glob(pattern)]
            found |= {
                str(path.relative_to(folder)): command
                for path in paths
                if path.suffix != ".parquet" or _is_our_table(path)
            }
    times = {name: (folder / name).stat() for name in (*found, *_MARKERS) if (folder / name).is_file()}
    markers = [name for name in _MARKERS if name in times and not times[name].st_size]
    finished = max((times[name].st_mtime for name in markers), default=math.inf) + _COPYING_SECONDS
    commands = {name.partition("/")[0]: command for name, command in found.items()}
    found |= {name: commands[parent] for name in markers if (parent := name.partition("/")[0]) in commands}
    return [(name, command, times[name].st_mtime <= finished) for name, command in found.items() if name in times]
