"""Molecules, for MOPAC, Packmol and xtb."""

import itertools
import math
import random
from pathlib import Path

_WATER = (("O", 0.0, 0.0, 0.0), ("H", 0.757, 0.586, 0.0), ("H", -0.757, 0.586, 0.0))
_UREA = (
    *(("C", 0.0, 0.0, 0.0), ("O", 0.0, 1.22, 0.0), ("N", 1.16, -0.74, 0.0), ("N", -1.16, -0.74, 0.0)),
    *(("H", 2.03, -0.23, 0.0), ("H", 1.17, -1.75, 0.0), ("H", -2.03, -0.23, 0.0), ("H", -1.17, -1.75, 0.0)),
)
# Glycine's backbone atoms, each with its other atoms: how far they lie outwards from the chain, and above its plane.
_GLYCINE = (("N", (("H", 1.01, 0.0),)), ("C", (("H", 0.63, 0.89), ("H", 0.63, -0.89))), ("C", (("O", 1.23, 0.0),)))
_RESIDUES = 20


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


def peptide(folder: Path, scale: float) -> None:
    """peptide.xyz and dynamics.inp: have xtb follow a stretched chain of glycines as it starts to coil."""
    rng, backbone = random.Random(0), _GLYCINE * _RESIDUES
    atoms = [("H", -0.87, -0.13, 0.0)]
    for place, (element, others) in enumerate(backbone):
        x, side = 1.21 * place, (-1) ** place
        atoms.append((element, x, 0.38 * side, rng.uniform(-0.05, 0.05)))
        atoms += [(other, x, (0.38 + outwards) * side, above) for other, outwards, above in others]
    end = 1.21 * len(backbone)
    atoms += [("O", end - 0.08, 0.36, 0.0), ("H", end + 0.72, -0.18, 0.0)]
    (folder / "peptide.xyz").write_text(f"{len(atoms)}\npolyglycine\n{_atoms(tuple(atoms))}")
    # Without $samerand, xtb seeds the first velocities from the clock.
    (folder / "dynamics.inp").write_text(
        f"$samerand\n$md\n  temp=300\n  time={scale:.4f}\n  step=2.0\n  dump=20.0\n  hmass=4\n  shake=0\n$end\n"
    )
