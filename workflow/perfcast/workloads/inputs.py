"""The built-in inputs, by name. Each is the same on every machine, and no part of one repeats.

Stored traces are known by these names, so an input that has been released must keep its bytes.
"""

from collections.abc import Callable
from pathlib import Path

from perfcast.workloads.generators.aquifer import aquifer
from perfcast.workloads.generators.beam import beam
from perfcast.workloads.generators.classes import classes
from perfcast.workloads.generators.grammar import grammar
from perfcast.workloads.generators.molecules import mixture, peptide, water
from perfcast.workloads.generators.orders import orders
from perfcast.workloads.generators.text import corpus, database

INPUTS: dict[str, Callable[[Path, float], None]] = {
    "corpus": corpus,
    "database": database,
    "water": water,
    "mixture": mixture,
    "peptide": peptide,
    "aquifer": aquifer,
    "beam": beam,
    "classes": classes,
    "grammar": grammar,
    "orders": orders,
}
