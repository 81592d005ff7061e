"""A groundwater model, for MODFLOW 6. Its units are metres and days."""

import itertools
import math
import random
from collections.abc import Iterable
from pathlib import Path

_SIDE = 70  # cells
_CELLS = list(itertools.product(range(1, _SIDE + 1), repeat=2))
# Each layer's bottom and usual conductivity: sand, clay and gravel.
_LAYERS = ((20, 8.0), (10, 0.05), (-30, 25.0))
_PACKAGES = ("dis", "npf", "sto", "ic", "riv", "rch", "wel", "oc")


def _block(name: str, *lines: str) -> str:
    return "\n".join([f"BEGIN {name}", *lines, f"END {name.split()[0]}\n"])


def _stresses(periods: Iterable[list[str]]) -> str:
    """A package that lists its cells anew in each period."""
    blocks = [(_block(f"PERIOD {number}", *rows), len(rows)) for number, rows in enumerate(periods, 1)]
    return _block("DIMENSIONS", f"MAXBOUND {max(rows for _, rows in blocks)}") + "".join(text for text, _ in blocks)


def _conductivities(rng: random.Random, usual: float) -> str:
    """A roughly log-normal field, in which near cells are alike."""
    waves = [(rng.gauss(0, 0.2), rng.gauss(0, 0.2), rng.uniform(0, math.tau)) for _ in range(12)]
    logs = (0.4 * sum(math.cos(a * row + b * column + phase) for a, b, phase in waves) for row, column in _CELLS)
    return "\n".join(["INTERNAL", *(f"{usual * math.exp(log):.4g}" for log in logs)])


def _ground(rng: random.Random) -> dict[str, str]:
    size = _block("DIMENSIONS", f"NLAY {len(_LAYERS)}", f"NROW {_SIDE}", f"NCOL {_SIDE}")
    bottoms = [f"CONSTANT {bottom}" for bottom, _ in _LAYERS]
    fields = [_conductivities(rng, usual) for _, usual in _LAYERS]
    storage = _block("GRIDDATA", "ICONVERT\nCONSTANT 1", "SS\nCONSTANT 1e-5", "SY\nCONSTANT 0.15")
    return {
        "dis": size
        + _block("GRIDDATA", "DELR\nCONSTANT 100", "DELC\nCONSTANT 100", "TOP\nCONSTANT 60", "BOTM LAYERED", *bottoms),
        "npf": _block("GRIDDATA", "ICELLTYPE\nCONSTANT 1", "K LAYERED", *fields),
        "sto": storage + _block("PERIOD 1", "STEADY-STATE") + _block("PERIOD 2", "TRANSIENT"),
        "ic": _block("GRIDDATA", "STRT\nCONSTANT 42"),
    }


def _seasons(rng: random.Random, months: int) -> dict[str, str]:
    """Wet months raise the river and recharge the ground, and dry ones have the wells pump more."""
    wetness = [(1 + math.cos(math.tau * month / 12)) / 2 * rng.uniform(0.6, 1) for month in range(months)]
    course = [(row, round(_SIDE / 2 + 9 * math.sin(row / 8)), 42 - row / 14) for row in range(1, _SIDE + 1)]
    wells = rng.sample(_CELLS, 25)
    rain = (_block(f"PERIOD {month}", f"RECHARGE\nCONSTANT {8e-4 * wet:.3e}") for month, wet in enumerate(wetness, 1))
    return {
        "riv": _stresses(
            [f"1 {row} {column} {bed + 0.5 + 2 * wet:.2f} 800 {bed:.2f}" for row, column, bed in course]
            for wet in wetness
        ),
        "rch": _block("OPTIONS", "READASARRAYS") + "".join(rain),
        "wel": _stresses(
            [f"3 {row} {column} {-rng.uniform(200, 1500) * (1.1 - wet):.0f}" for row, column in wells]
            for wet in wetness
        ),
    }


def aquifer(folder: Path, scale: float) -> None:
    """mfsim.nam and the files that it names: months of pumping from three layers beside a river."""
    rng, months = random.Random(0), max(2, round(12 * scale))
    files = _ground(rng) | _seasons(rng, months)
    files["oc"] = _block("OPTIONS", "HEAD FILEOUT valley.hds") + _block(
        "PERIOD 1", "SAVE HEAD LAST", "PRINT BUDGET LAST"
    )
    files["nam"] = _block("OPTIONS", "NEWTON") + _block("PACKAGES", *(f"{kind}6 valley.{kind}" for kind in _PACKAGES))
    files["tdis"] = (
        _block("OPTIONS", "TIME_UNITS days")
        + _block("DIMENSIONS", f"NPER {months}")
        + _block("PERIODDATA", "1 1 1", *["30 4 1.3"] * (months - 1))
    )
    files["ims"] = (
        _block("OPTIONS", "COMPLEXITY MODERATE")
        + _block("NONLINEAR", "OUTER_DVCLOSE 1e-4", "OUTER_MAXIMUM 100")
        + _block("LINEAR", "INNER_DVCLOSE 1e-5", "INNER_RCLOSE 0.01", "LINEAR_ACCELERATION BICGSTAB")
    )
    for kind, text in files.items():
        (folder / f"valley.{kind}").write_text(text)
    (folder / "mfsim.nam").write_text(
        _block("TIMING", "TDIS6 valley.tdis")
        + _block("MODELS", "GWF6 valley.nam valley")
        + _block("EXCHANGES")
        + _block("SOLUTIONGROUP 1", "IMS6 valley.ims valley")
    )
