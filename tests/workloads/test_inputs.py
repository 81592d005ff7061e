"""The built-in inputs: that they never vary, and that each is well formed."""

import hashlib
import itertools
import math
import re
import subprocess
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import pytest

from perfcast.toolchain.programs import find
from perfcast.workloads.inputs import INPUTS
from perfcast.workloads.settings import InputName

# Stored traces are known by an input's name, so these must not change. The other two follow the pinned libraries.
DIGESTS = {
    "water": "2f2a47d135d6cec4",
    "mixture": "4610df8a63aa6109",
    "peptide": "4f7c356a522114bc",
    "aquifer": "88e2ff01aa56c12b",
    "beam": "1a78eb254a208f4d",
    "classes": "119fe6c54d528627",
    "grammar": "6cb543c04346dd28",
    "orders": "bef3899c20eb0c8d",
}


@pytest.fixture
def made(tmp_path):
    def make(name, scale=0.1):
        (folder := tmp_path / f"{name}-{scale}").mkdir()
        INPUTS[name](folder, scale)
        return folder

    return make


def contents(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return b"".join(str(path.relative_to(folder)).encode() + path.read_bytes() for path in files)


def test_a_config_can_name_every_input():
    assert set(get_args(InputName)) == set(INPUTS) == {*DIGESTS, "corpus", "database"}


@pytest.mark.parametrize("name", DIGESTS)
def test_an_input_keeps_its_bytes(made, name):
    assert hashlib.sha256(contents(made(name))).hexdigest()[:16] == DIGESTS[name]


@pytest.mark.parametrize("name", DIGESTS)
def test_the_scale_counts_and_may_be_tiny(made, name):
    assert b"" != contents(made(name, 1e-6)) != contents(made(name, 1))


def test_every_atom_of_the_peptide_has_its_bonds(made):
    rows = [line.split() for line in (made("peptide") / "peptide.xyz").read_text().splitlines()[2:]]
    atoms = [(element, [*map(float, place)]) for element, *place in rows]
    allowed = {"H": {1}, "O": {1, 2}, "N": {3}, "C": {3, 4}}
    for element, place in atoms:
        near = [distance for _, other in atoms if 0 < (distance := math.dist(place, other)) < 1.55]
        assert len(near) in allowed[element]
        assert min(near) > 0.9


def test_the_aquifer_has_its_files_and_a_year_of_stresses(made):
    folder = made("aquifer", 1)
    named = re.findall(r"valley\.\w+", (folder / "mfsim.nam").read_text() + (folder / "valley.nam").read_text())
    assert set(named) == {path.name for path in folder.glob("valley.*")}
    assert {(folder / f"valley.{kind}").read_text().count("BEGIN PERIOD") for kind in ("riv", "rch", "wel")} == {12}


def test_the_beams_bricks_share_their_nodes(made):
    nodes, bricks = re.split(r"^\*.*\n", (made("beam") / "beam.inp").read_text(), flags=re.M)[1:3]
    places = {number: tuple(map(float, at)) for number, *at in (line.split(", ") for line in nodes.splitlines())}
    assert len(set(places.values())) == len(places)
    for line in bricks.replace(",\n", ", ").splitlines():
        brick = [places[number] for number in line.split(", ")[1:]]
        assert len(set(brick)) == 20
        assert max(itertools.starmap(math.dist, itertools.combinations(brick, 2))) == pytest.approx(5 * math.sqrt(3))


def test_the_classes_compile_and_their_comments_are_valid(made):
    folder, javac = made("classes", 0.15), Path(find("jdeps")).resolve().with_name("javac")
    subprocess.run([javac, "-Xdoclint:all,-missing", "-Werror", "-d", "out", "@sources.txt"], cwd=folder, check=True)
    assert len([*folder.glob("out/*/*.class")]) == 15


def test_the_grammar_defines_each_name_once(made):
    rules = (made("grammar") / "Commands.g4").read_text()
    defined = re.findall(r"^(\w+)\s+:", rules, re.M)
    assert len(set(defined)) == len(defined) > 90
    assert set(re.findall(r"\b(?:\w+Clause|\w+Statement|[A-Z]{4,})\b", rules)) - set(defined) == {"HIDDEN"}


def test_orders_are_for_products_of_the_shop(made):
    folder = made("orders")
    shop = ElementTree.parse(folder / "shop.xml")
    weeks = [ElementTree.parse(folder / week.get("file")) for week in shop.iter("week")]
    ordered = {item.get("product") for week in weeks for item in week.iter("item")}
    assert set() < ordered <= {product.get("id") for product in shop.iter("product")}
