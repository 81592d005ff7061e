"""Have MOPAC (Fortran) solve PM7 for a box of 216 water molecules, and print the heat of formation per iteration.

MOPAC gives no answer unless it converges. Dividing by the iterations shows a run that did another amount of work.
"""

import itertools
import random
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

WATER = ("O", 0, 0, 0), ("H", 0.757, 0.586, 0), ("H", -0.757, 0.586, 0)

rng, lines = random.Random(0), ["PM7 1SCF PL", "A box of water", ""]
for point in itertools.product(range(6), repeat=3):
    axes, signs = rng.sample(range(3), 3), rng.choices((-1, 1), k=3)
    for element, *place in WATER:
        lines.append(" ".join([element, *(f"{3.1 * point[i] + signs[i] * place[axes[i]]:.4f}" for i in range(3))]))
with TemporaryDirectory() as folder:
    Path(folder, "water.mop").write_text("\n".join(lines) + "\n")
    subprocess.run(["mopac", "water.mop"], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    output = Path(folder, "water.out").read_text()
(heat,) = re.findall(r"FINAL HEAT OF FORMATION = *(\S+)", output)
print(float(heat) / int(re.findall(r"ITERATION +(\d+)", output)[-1]))
