"""Inputs for the default workloads. Each is the same on every machine, and no part of one repeats.

A function fills a folder. Its `scale` multiplies the input's size.
"""

import csv
import itertools
import math
import random
import shutil
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from perfcast.layout import KERNELS

_SCRIPTS = KERNELS / "workloads"
# Real text of many kinds, whose versions envs/requirements.txt pins.
_LIBRARIES = ("matplotlib", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "snakemake", "torch")
_TEXT = (".py", ".pyx", ".h", ".afm", ".csv", ".txt", ".js", ".svg")
_WATER = (("O", 0.0, 0.0, 0.0), ("H", 0.757, 0.586, 0.0), ("H", -0.757, 0.586, 0.0))
_UREA = (
    *(("C", 0.0, 0.0, 0.0), ("O", 0.0, 1.22, 0.0), ("N", 1.16, -0.74, 0.0), ("N", -1.16, -0.74, 0.0)),
    *(("H", 2.03, -0.23, 0.0), ("H", 1.17, -1.75, 0.0), ("H", -2.03, -0.23, 0.0), ("H", -1.17, -1.75, 0.0)),
)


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


def _atoms(molecule: tuple[tuple[str, float, float, float], ...]) -> str:
    return "".join(f"{element} {x:.4f} {y:.4f} {z:.4f}\n" for element, x, y, z in molecule)


def water(folder: Path, scale: float) -> None:
    """water.mop: optimise a drop of water with MOPAC's localised orbitals, which use little BLAS."""
    rng, molecules = random.Random(0), max(2, round(24 * scale))
    lattice = sorted(itertools.product(range(-8, 9), repeat=3), key=lambda point: math.hypot(*point))
    lines = ["PM7 MOZYME GNORM=0.5 THREADS=1\nA drop of water\n\n"]
    for point in lattice[:molecules]:
        centre = [3.1 * coordinate + rng.uniform(-0.2, 0.2) for coordinate in point]
        axes, signs = rng.sample(range(3), 3), rng.choices((-1, 1), k=3)
        for element, *place in _WATER:
            x, y, z = (centre[i] + signs[i] * place[axes[i]] for i in range(3))
            lines.append(_atoms(((element, x, y, z),)))
    (folder / "water.mop").write_text("".join(lines))


def mixture(folder: Path, scale: float) -> None:
    """mixture.inp: have Packmol pack a ball of urea into a box of water."""
    for name, molecule in (("water", _WATER), ("urea", _UREA)):
        (folder / f"{name}.xyz").write_text(f"{len(molecule)}\n{name}\n{_atoms(molecule)}")
    half, radius = 20 * scale ** (1 / 3), 13 * scale ** (1 / 3)
    (folder / "mixture.inp").write_text(
        "tolerance 2.3\nseed 1\nfiletype xyz\noutput mixture.xyz\n"
        f"structure water.xyz\n  number {round(1750 * scale)}\n  outside sphere 0. 0. 0. {radius:.2f}\n"
        f"  inside cube {-half:.2f} {-half:.2f} {-half:.2f} {2 * half:.2f}\nend structure\n"
        f"structure urea.xyz\n  number {round(110 * scale)}\n"
        f"  inside sphere 0. 0. 0. {radius:.2f}\nend structure\n"
    )


INPUTS: dict[str, Callable[[Path, float], None]] = {
    "corpus": corpus,
    "database": database,
    "water": water,
    "mixture": mixture,
}
