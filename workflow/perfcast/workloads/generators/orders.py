"""A shop's records in XML, for an XSLT processor."""

import random
import shutil
from pathlib import Path

from perfcast.layout import KERNELS
from perfcast.workloads.generators.names import sentence, words

_PRODUCTS = 1500


def _order(rng: random.Random, vocabulary: list[str]) -> str:
    items = "".join(
        f'<item product="p{int(_PRODUCTS * rng.random() ** 2)}" count="{rng.randint(1, 9)}"/>'
        for _ in range(rng.randint(1, 7))
    )
    note = f"<note>{sentence(rng, vocabulary)}</note>" if rng.random() < 0.4 else ""
    return f'<order customer="{rng.choice(vocabulary[:400]).title()}">{items}{note}</order>\n'


def orders(folder: Path, scale: float) -> None:
    """shop.xml, with the products and a list of each week's file of orders, and sales.xsl to report on them."""
    rng = random.Random(0)
    vocabulary = words(rng, 3000)
    lines = [
        f'<product id="p{number}" kind="{rng.choice(vocabulary[:30])}" price="{rng.randint(50, 20000) / 100:.2f}">'
        f"{sentence(rng, vocabulary)}</product>\n"
        for number in range(_PRODUCTS)
    ]
    for week in range(max(1, round(26 * scale))):
        placed = "".join(_order(rng, vocabulary) for _ in range(rng.randint(200, 2000)))
        (folder / f"week{week}.xml").write_text(f"<orders>\n{placed}</orders>\n")
        lines.append(f'<week file="week{week}.xml"/>\n')
    (folder / "shop.xml").write_text(f"<shop>\n{''.join(lines)}</shop>\n")
    shutil.copy(KERNELS / "workloads/sales.xsl", folder)
