"""Real text, for compressors, Perl and SQLite."""

import csv
import itertools
import random
import shutil
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from perfcast.layout import KERNELS

_SCRIPTS = KERNELS / "workloads"
# Real text of many kinds, whose versions envs/requirements.txt pins.
_LIBRARIES = ("matplotlib", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "snakemake", "torch")
_TEXT = (".py", ".pyx", ".h", ".afm", ".csv", ".txt", ".js", ".svg")


def _documents(total_bytes: float) -> Iterator[bytes]:
    """Different files, a few of each folder together, so that the kind of text changes in phases."""
    files = sorted(
        (str(file), Path(file.locate()))
        for library in _LIBRARIES
        for file in metadata.files(library) or []
        if file.suffix in _TEXT and ".dist-info" not in file.parts[0] and file.parts[0] != ".."
    )
    runs = [files[first : first + 8] for first in range(0, len(files), 8)]
    random.Random(0).shuffle(runs)
    seen = set()
    for _, path in itertools.chain.from_iterable(runs):
        text = path.read_bytes()[: 2**18].replace(b"\f", b"")
        if total_bytes > 0 and text not in seen:
            seen.add(text)
            total_bytes -= len(text)
            yield text
        elif total_bytes <= 0:
            return


def corpus(folder: Path, scale: float) -> None:
    """corpus.txt, whose files are separated by form feeds, and index.pl to read it."""
    (folder / "corpus.txt").write_bytes(b"\f".join(_documents(24e6 * scale)))
    shutil.copy(_SCRIPTS / "index.pl", folder)


def database(folder: Path, scale: float) -> None:
    """load.sql, which imports and queries the corpus's lines in parts of unlike size."""
    rng, queries = random.Random(0), (_SCRIPTS / "queries.sql").read_text()
    script: list[str] = []
    documents = enumerate(_documents(8e6 * scale))
    while part := list(itertools.islice(documents, rng.randint(4, 30))):
        name = f"part{len(script)}.csv"
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(
                (number, row, len(line) - len(line.lstrip()), line.split()[0], line.strip())
                for number, text in part
                for row, line in enumerate(text.decode("ascii", "ignore").splitlines())
                if line.strip()
            )
        script.append(queries.replace("csv PART", f"csv {name}"))
    (folder / "load.sql").write_text("".join(script))
