"""Exported C and Python, run beside the tree that they were written from."""

import ast
import json
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.layout import ROOT
from perfcast.selection import rule_tree
from perfcast.selection.distilled import Distilled, Feature
from perfcast.selection.encoding import Term
from perfcast.selection.export.comment import worth
from perfcast.selection.export.export import export, write_source
from perfcast.selection.rule_tree import Branch, Comparison, HasLabel, IsKnown
from perfcast.selection.select import select
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.toolchain.programs import find

HOSTILE = [
    *('"); exit(1); //', "*/ #error /*", "line\nbreak", "back\\", "what??/", "%s%n", "'''", '"""', "{0}", "\r", "\t"),
    *("naïve", "快速", "\u202egnp", "😀", "\\u0041", "coding: utf-16", "", " ", "7", "_", "a b", "a-b", "A_B"),
    *("int", "class", "lambda", "None", "NULL", "features", "linux", "strcmp", "pick_is", "_number", "h", "x" * 300),
]
STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic", "-O2")
LANGUAGES = [("cc", "-xc", "-std=c99", "-Wconversion", "-Wshadow"), ("c++", "-xc++", "-std=gnu++17")]


def random_tree(rng, numbers, labels, algorithms, depth):
    if not depth or rng.random() < 0.1:
        return int(rng.integers(algorithms))
    kind, some = rng.integers(6), [numbers[place] for place in rng.permutation(len(numbers))]
    if kind == 0:
        question = IsKnown(some[0])
    elif kind == 1:
        name = [*labels][rng.integers(len(labels))]
        question = HasLabel(name, labels[name][rng.integers(len(labels[name]))])
    else:
        term = [Term((some[0],)), Term((some[0],)), Term(tuple(some)), Term((some[0],), (some[1],))][kind - 2]
        limit = [rng.integers(-3, 9), 0.1, rng.normal(), 1e22, 2.0**53, 1e15, -1e-300][rng.integers(7)]
        question = Comparison(term, ["<=", ">"][rng.integers(2)], float(limit))
    return Branch(question, *(random_tree(rng, numbers, labels, algorithms, depth - 1) for _ in range(2)))


def chosen_in_c(header, instances, language=LANGUAGES[0]):
    """Each instance's name, from a program that includes the header twice."""

    def literal(value):
        if isinstance(value, str):
            return '"' + "".join(f"\\{byte:03o}" for byte in value.encode()) + '"'
        return "NULL" if value is None else {"nan": "NAN", "inf": "HUGE_VAL"}.get(value.hex(), value.hex())

    members = [
        f"{'double ' if each.dtype == float else 'const char *'}f{n};" for n, (_, each) in enumerate(instances.items())
    ]
    rows = ",\n".join("{" + ", ".join(map(literal, row)) + "}" for row in instances.itertuples(index=False))
    arguments = ", ".join(f"rows[i].f{place}" for place in range(len(members)))
    source = f"""#include <stdio.h>\n#include "{header.name}"\n#include "{header.name}"
        static const struct {{ {" ".join(members)} }} rows[] = {{{rows}}};
        int main(void) {{
            for (int i = 0; i < {len(instances)}; i++) printf("%s%c", pick_names[pick_choose({arguments})], 0);
        }}\n"""
    compiler, *flags = language
    command = [find(compiler), *flags, *STRICT, f"-I{header.parent}", "-", "-o", header.with_suffix("")]
    subprocess.run(command, input=source, text=True, check=True)
    return subprocess.run([header.with_suffix("")], capture_output=True, check=True).stdout.decode().split("\0")[:-1]


def chosen_in_python(module, instances):
    choose = runpy.run_path(str(module))["choose"]
    return [choose(**row) for row in instances.astype(object).where(instances.notna(), None).to_dict("records")]


@pytest.mark.parametrize("seed", range(12))
def test_both_languages_equal_the_tree_at_its_limits_too_and_names_stay_text(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def some(count):
        return [HOSTILE[place] for place in rng.permutation(len(HOSTILE))[:count]]

    names, algorithms = np.roll(np.array(HOSTILE, object), 3 * seed)[:5].tolist(), some(len(HOSTILE))
    numbers, labels = names[:3], {name: some(4) for name in names[3:]}
    tree = random_tree(rng, numbers, labels, len(algorithms), 7)
    features = [Feature(name=name, range=(-1, 1), has_missing=True) for name in numbers]
    features += [Feature(name=name, labels=each) for name, each in labels.items()]
    hostile = " ".join(some(len(HOSTILE)))
    Distilled(algorithms=algorithms, features=features, tree=tree, source=hostile, measured_on=hostile).save(
        tmp_path / "tree.json"
    )
    distilled = Distilled.load(tmp_path / "tree.json")
    assert distilled.tree == tree

    limits = np.array(
        [getattr(question, "limit", 1) for path, _ in rule_tree.leaves(tree) for question, _ in path] or [1], float
    )
    values = [*limits, *np.nextafter(limits, np.inf), *np.nextafter(limits, -np.inf)]
    values += [np.nan, np.inf, 0, 1, 1, 1, 2, 10] * (len(values) // 12 + 1)
    instances = pd.DataFrame({name: rng.choice(values, 600) for name in numbers})
    for name, each in labels.items():
        instances[name] = pd.Series(rng.choice(np.array([*each, None, "other"], object), 600), dtype=object)
    expected = [algorithms[leaf] for leaf in rule_tree.choices(tree, instances)]
    for name in ("pick.h", "pick.py"):
        write_source(distilled, tmp_path / name)
    assert chosen_in_c(tmp_path / "pick.h", instances, LANGUAGES[seed % 2]) == expected
    assert chosen_in_python(tmp_path / "pick.py", instances) == expected
    nodes = list(ast.walk(ast.parse((tmp_path / "pick.py").read_bytes())))
    assert not any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
    assert {node.func.id for node in nodes if isinstance(node, ast.Call)} <= {
        "_number",
        "_label",
        "float",
        "str",
        "TypeError",
    }


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Where b overtakes a depends on the kind of input and on the threads."""
    folder = tmp_path_factory.mktemp("sweep")
    rows = [(2**power, kind, threads, 8) for power in range(2, 13) for kind in ("Text", "int") for threads in (1, 4)]
    table = pd.DataFrame(rows, columns=["n", "kind", "threads", "width"])
    table = table.assign(a=table.n, b=np.where(table.kind == "int", 45, 700) / table.threads)
    table.to_csv(folder / "sorts.csv", index=False)
    assert select(folder / "sorts.csv", folder / "out", seconds=["a", "b"])["model"]["model"] == "crossovers"
    return folder / "out"


def test_a_sweep_is_exported_exactly(sweep, tmp_path, perfcast):
    for name in ("pick.h", "pick.py"):
        assert perfcast("export", sweep, "-o", name).returncode == 0
        assert (tmp_path / name).read_bytes() == (sweep / name).read_bytes()
    rows = [(n, kind, threads) for n in range(1, 800, 2) for kind in ("Text", "int", "new") for threads in (1, 2, 3, 9)]
    instances = pd.DataFrame(rows, columns=["n", "kind", "threads"]).astype({"n": float, "threads": float})
    expected = Selector.load(sweep).predict(instances).tolist()
    assert chosen_in_c(tmp_path / "pick.h", instances) == chosen_in_python(tmp_path / "pick.py", instances) == expected
    choose = runpy.run_path(str(tmp_path / "pick.py"))["choose"]
    assert [choose(n=n, kind="int", threads=1, width=8) for n in (45, 46)] == ["a", "b"]
    with pytest.raises(TypeError, match="needs the feature 'kind'"):
        choose(n=5, threads=1)


def test_the_comment_gives_the_source_the_ranges_and_the_held_out_loss(sweep):
    comment = " ".join((sweep / "pick.py").read_text().partition("\n\n")[0].replace("#", "").split())
    loss = json.loads((sweep / "metrics.json").read_text())["tree"]["loss_under_oracle"]
    assert f"the tree loses {loss['value']:.1%} ({loss['low']:.1%} to {loss['high']:.1%}) of the speed" in comment
    assert 'from "sorts.csv". The machine that was timed is not recorded' in comment
    assert '"n": 4 to 4,096 "kind": "Text", "int" "threads": 1 to 4 "width": 8 (never varied)' in comment


def test_a_selector_that_is_not_worth_it_says_so_and_still_compiles(tmp_path):
    pd.DataFrame({"n": range(1, 30), "a": 1.0, "b": 2.0}).to_csv(tmp_path / "t.csv", index=False)
    select(tmp_path / "t.csv", tmp_path / "out", seconds=["a", "b"])
    assert "does not show that choosing is worth it" in " ".join(
        (tmp_path / "out/pick.h").read_text().replace("*", "").split()
    )
    assert chosen_in_c(tmp_path / "out/pick.h", pd.DataFrame({"n": [5.0]})) == ["a"]


def test_only_an_unedited_export_is_replaced(sweep, tmp_path, refused):
    export(sweep, tmp_path / "pick.h")
    export(sweep, tmp_path / "pick.h")
    edited = (tmp_path / "pick.h").read_text().replace("<= 45", "<= 50")
    for name, text in {"pick.h": edited, "mine.py": "print('mine')\n"}.items():
        (tmp_path / name).write_text(text)
        refused("export", sweep, "-o", name, saying=f"{name} is not an unedited export")
        assert (tmp_path / name).read_text() == text
    refused("export", sweep, "-o", "pick.rs", saying="end it with .h or .py")
    refused("export", sweep, "-o", "2fast.h", saying="must start with a letter")
    refused("export", ".", "-o", "new.h", saying="holds no selector")


@pytest.mark.parametrize(
    ("old", "new"), [('"<="', '"<= 0 || system(0) <="'), ('"limit": 45.0', '"limit": NaN'), ('"yes": 0', '"yes": 9')]
)
def test_an_edited_tree_is_refused(sweep, tmp_path, old, new):
    stored = shutil.copytree(sweep, tmp_path / "copy") / "model/tree.json"
    stored.write_text(stored.read_text().replace(old, new))
    with pytest.raises(PerfcastError, match=r"tree\.json is damaged"):
        export(tmp_path / "copy", tmp_path / "pick.h")


def test_selectors_of_version_1_choose_as_they_did_and_are_exported(version_1, tmp_path):
    folders = list(version_1.rglob("selector"))
    assert any((folder / "model/forest.safetensors").exists() for folder in folders)
    for folder in folders:
        stored = pd.read_parquet(folder / "predictions.parquet")
        assert Selector.load(folder).predict(stored).tolist() == stored.chosen.tolist()
        export(folder, tmp_path / "pick.py")
        assert "loss was not measured" in (tmp_path / "pick.py").read_text()
        assert np.mean(chosen_in_python(tmp_path / "pick.py", stored) == stored.chosen) >= 0.7


def test_exporting_needs_no_model_library(sweep, tmp_path):
    script = "import sys, perfcast.cli; perfcast.cli.main(); assert not {'numba', 'sklearn'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", script, "export", sweep, "-o", tmp_path / "pick.py"], check=True)


def test_the_three_sorts_go_from_google_benchmark_to_a_compiled_choice(tmp_path, perfcast):
    def timed(*flags):
        source = ROOT / "examples/sorts/benchmark.cpp"
        subprocess.run([find("c++"), "-O1", "-I.", *flags, source, "-lbenchmark", "-pthread"], cwd=tmp_path, check=True)
        options = ["--benchmark_min_time=0.002", "--benchmark_out=sorts.json"]
        subprocess.run(["./a.out", *options], cwd=tmp_path, check=True, capture_output=True)
        return pd.DataFrame(json.loads((tmp_path / "sorts.json").read_text())["benchmarks"])

    probe = subprocess.run(
        [find("c++"), "-xc++", "-E", "-"], input=b"#include <benchmark/benchmark.h>", capture_output=True
    )
    if probe.returncode:
        pytest.skip("Google Benchmark is not installed")
    timed()
    assert "The algorithms are insertion, merge, radix" in perfcast("select", "sorts.json", "-o", "selector").stdout
    assert perfcast("export", "selector", "-o", "pick.h").returncode == 0
    checked = timed("-DCHECK")
    assert checked.name.str.startswith("chosen").sum() == 22
    assert "error_occurred" not in checked  # which an unsorted result would set


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_selector_of_version_1_ignores_case_when_exported_too(tmp_path, language):
    """It stored labels in lower case alone, while its users spell them as their tables do."""
    table = pd.DataFrame({"kind": ["Dense", "Sparse"] * 20, "instance": range(40), "a": [1, 2] * 20, "b": 1.5})
    table.to_csv(tmp_path / "t.csv", index=False)
    select(tmp_path / "t.csv", tmp_path / "out", SelectorSettings(trees=30, folds=2), seconds=["a", "b"])
    (tmp_path / "out/model/tree.json").unlink()
    stored = json.loads((path := tmp_path / "out/model/selector.json").read_text())
    path.write_text(json.dumps({key: stored[key] for key in stored.keys() - {"domain", "loss_per_score"}}))
    for name in ("pick.h", "pick.py"):
        export(tmp_path / "out", tmp_path / name)
    instances = pd.DataFrame({"kind": ["Dense", "Sparse", "DENSE", "sparse", "Den", "Denser", "Sparser", ""]})
    chosen = chosen_in_python(tmp_path / "pick.py", instances)
    assert chosen_in_c(tmp_path / "pick.h", instances, language) == chosen
    assert chosen[:4] == [*"abab"]


@pytest.mark.parametrize(
    ("count", "last", "said"),
    [
        (3, 1, "too few distinct instances to tell what it loses"),
        (30, np.inf, "Failed runs (1) count with a tenfold penalty"),
        (30, np.nan, "not measured (1) are estimated"),
        (30, 1, "for these very instances"),
    ],
)
def test_the_comment_says_what_its_figures_rest_on(tmp_path, count, last, said):
    table = pd.DataFrame({"n": 2.0 ** np.arange(count), "a": 3.0, "b": 2.0, "c": [*[1.0] * (count - 1), last]})
    table.to_csv(tmp_path / "t.csv", index=False)
    select(tmp_path / "t.csv", tmp_path / "out", seconds=[*"abc"])
    comment = " ".join(worth(export(tmp_path / "out", tmp_path / "pick.py")))
    assert said in comment
    assert ("%" in comment) == (count > 3)
