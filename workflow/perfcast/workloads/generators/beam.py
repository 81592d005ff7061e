"""A finite-element model, for CalculiX. Its units are millimetres and newtons."""

import itertools
import random
from pathlib import Path

# Elements along each axis. A slender mesh keeps the work in the element routines, which are Fortran, and out of the
# sparse solver, which is C.
_ELEMENTS = (40, 2, 2)
_NODE_SPACING = 2.5
# A 20-node brick's nodes in CalculiX's order, as steps along x, y and z: corners, and then the middles of edges.
_CORNERS, _MIDDLES = ((0, 0), (2, 0), (2, 2), (0, 2)), ((1, 0), (2, 1), (1, 2), (0, 1))
_RINGS = ((_CORNERS, 0), (_CORNERS, 2), (_MIDDLES, 0), (_MIDDLES, 2), (_CORNERS, 1))
_BRICK = [(x, y, z) for ring, z in _RINGS for x, y in ring]
_STEEL = (
    "*MATERIAL, NAME=STEEL\n*ELASTIC\n210000, 0.3\n*PLASTIC\n250, 0\n330, 0.02\n420, 0.15\n"
    "*SOLID SECTION, ELSET=BEAM, MATERIAL=STEEL"
)


def _mesh() -> list[str]:
    numbers: dict[tuple[int, int, int], int] = {}
    elements = []
    for element, (i, j, k) in enumerate(itertools.product(*map(range, _ELEMENTS)), 1):
        nodes = [str(numbers.setdefault((2 * i + x, 2 * j + y, 2 * k + z), len(numbers) + 1)) for x, y, z in _BRICK]
        elements.append(f"{element}, {', '.join(nodes[:15])},\n{', '.join(nodes[15:])}")  # a line holds 16 entries
    lines = ["*NODE"]
    lines += [f"{number}, " + ", ".join(str(_NODE_SPACING * step) for step in at) for at, number in numbers.items()]
    lines += ["*ELEMENT, TYPE=C3D20, ELSET=BEAM", *elements]
    for name, end in (("ROOT", 0), ("TIP", 2 * _ELEMENTS[0])):
        lines += [f"*NSET, NSET={name}", *(f"{number}," for at, number in numbers.items() if at[0] == end)]
    return lines


def beam(folder: Path, scale: float) -> None:
    """beam.inp: bend a clamped steel bar to and fro, far enough that it yields."""
    rng = random.Random(0)
    lines = [*_mesh(), _STEEL, "*BOUNDARY\nROOT, 1, 3"]
    for bend in range(max(1, round(4 * scale))):
        sideways, upwards = rng.uniform(-2, 2), (-1) ** bend * rng.uniform(4, 7)
        lines += [
            "*STEP, NLGEOM\n*STATIC\n0.25, 1",
            f"*BOUNDARY\nTIP, 2, 2, {sideways:.3f}\nTIP, 3, 3, {upwards:.3f}",
            "*NODE PRINT, NSET=ROOT, TOTALS=ONLY\nRF\n*EL FILE\nS, PEEQ\n*END STEP",
        ]
    (folder / "beam.inp").write_text("\n".join(lines) + "\n")
