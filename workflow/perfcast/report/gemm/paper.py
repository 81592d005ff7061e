"""The report on the paper's pair of algorithms: Spillinger et al.'s tables and figures, for this machine."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from perfcast.report.gemm import findings, kernels
from perfcast.report.gemm import paper_figures as draw
from perfcast.report.gemm.kernels import LIBRARY_NAMES
from perfcast.report.machines import noise
from perfcast.report.page.blocks import CAVEATS, Answer, Block, Figure, Finding, Heading, Table
from perfcast.report.page.numbers import Number, percent
from perfcast.report.selection import verdicts
from perfcast.results.paths import GemmResults
from perfcast.selection.evaluation import evaluate
from perfcast.selection.problem import Problem
from perfcast.tables import read_facts

# As published, in percent. The paper prints loss under best with a minus sign.
_MACHINES = ("Hopper (paper)", "Emerald (paper)", "Boxboro (paper)")
_HARDWARE = ((24, 24, "AMD Magny-Cours"), (32, 64, "Intel Xeon X7560"), (40, 80, "Intel Xeon E7-4860"))
_VARIATION = (8, 5, 11)
_WEIGHTED = {
    "accuracy": (86.8, 87.0, 84.6),
    "vs_carma": (10.8, 10.5, 9.1),
    "vs_blas": (14.1, 11.7, 25.7),
    "gain_over_worst": (26.3, 23.4, 36.3),
    "loss_under_best": (1.4, 1.1, 1.5),
    "misclassification_error": (13.7, 12.3, 12.7),
    "correct_gain": (30.4, 26.8, 42.9),
}
_UNWEIGHTED = {
    "vs_carma": (9.7, 10.0, 9.0),
    "vs_blas": (12.5, 10.7, 25.5),
    "gain_over_worst": (24.8, 22.4, 36.1),
    "loss_under_best": (2.5, 1.6, 1.7),
}
# Two algorithms hardly differ if the faster one's mean lead is below this. The limit is twice this where neither is
# ahead overall and the lead can't be predicted, as it is then mostly noise.
_HARDLY = 0.05
_PAPER_PROTOCOL = {"training shapes": 1000, "test shapes": 1000, "trials": 15, "seconds a trial": 0.2}


def _published(value: float) -> Number:
    return Number(f"{value}%", value, "%")


def _tables(machine: str, facts: dict[str, Any], metrics: dict[str, Any], blas: str, prefix: str) -> Iterator[Table]:
    def table(number: str, caption: str, kind: str, columns: dict[str, str]) -> Table:
        published = _WEIGHTED if kind == "weighted" else _UNWEIGHTED
        values = {
            title: [percent(metrics[kind][key]), *map(_published, published[key])] for key, title in columns.items()
        }
        return Table(
            f"{prefix}-table-{number}", f"Table {number}. {caption}", pd.DataFrame({"Machine": names, **values})
        )

    names, here = [machine, *_MACHINES], facts["machine"]
    threads = facts["set_up"]["algorithms"]["carma"]["threads"]
    hardware = pd.DataFrame([(here["cores"], threads, here["cpu"]), *_HARDWARE], columns=["Cores", "Threads", "CPU"])
    hardware.insert(0, "Machine", names)
    hardware["Mean coefficient of variation"] = [percent(metrics["variation"]), *map(_published, _VARIATION)]
    yield Table(f"{prefix}-table-I", "Table I. Machines, and how much their trials vary.", hardware)

    gains = {
        "vs_carma": "Selection vs CARMA only",
        "vs_blas": f"Selection vs {blas} only" + " (paper: MKL)" * (blas != "MKL"),
        "gain_over_worst": "Gain over worst",
        "loss_under_best": "Loss under best",
    }
    yield table("II", "How often the weighted SVM picks the faster algorithm.", "weighted", {"accuracy": "Accuracy"})
    yield table("III", "Mean change in Gflop/s over test shapes, with the weighted SVM.", "weighted", gains)
    yield table("IV", "The same with the unweighted SVM.", "unweighted", gains)
    yield table("V", "Gflop/s lost on misclassified shapes.", "weighted", {"misclassification_error": "Mean loss"})
    yield table(
        "VI", "The faster algorithm's lead on correctly classified shapes.", "weighted", {"correct_gain": "Mean gain"}
    )


def _read(folder: GemmResults, precision: str, name: str) -> pd.DataFrame:
    path = folder.table(name) if name == "predictions" else folder.paper / f"{name}.parquet"
    return pd.read_parquet(path, filters=[("precision", "==", precision)])


def answers(test: pd.DataFrame, blas: str, setting: str, where: str = "") -> tuple[Finding, Answer]:
    """`test` has each test shape's Gflop/s under `blas` and `carma`, and the `chosen` algorithm."""
    shapes, speeds = test[["m", "k", "n"]], test[["blas", "carma"]].to_numpy()
    problem = Problem(shapes, shapes, [blas, "CARMA"], 1 / speeds[None])
    metrics = evaluate(problem, (test.chosen == "carma").to_numpy(int), 0)
    differences = np.diff(np.log(speeds))
    lead, is_even = np.expm1(np.abs(differences).mean()), abs(differences.mean()) < _HARDLY
    if are_alike := lead < (2 * _HARDLY if is_even and not metrics["worthwhile"] else _HARDLY):
        text = f"{setting}{blas} and CARMA hardly differ: the faster leads by {lead:.1%} on the average test shape."
    else:
        text = f"{setting}the faster of {blas} and CARMA leads by {lead:.1%} on the average test shape."
    text += " " + verdicts.gain(metrics, "Between these two, ")
    if metrics["worthwhile"] and lead >= _HARDLY:  # with little to gain, any selector has little to lose
        paper = _WEIGHTED["loss_under_best"]
        text += (
            f" The SVM loses {metrics['loss_under_oracle']['value']:.1%} to a perfect choice, where the paper's lost"
        )
        text += f" {min(paper)}% to {max(paper)}%."
    return findings.pair(metrics, blas, setting, are_alike, where), Answer("The paper's pair", text, is_detail=True)


def _figures(folder: GemmResults, precision: str, test: pd.DataFrame, blas: str, prefix: str) -> Iterator[Figure]:
    read = partial(_read, folder, precision)

    def figure(number: int, caption: str, drawn: Any) -> Figure:
        return Figure(f"{prefix}-figure-{number}", f"Figure {number}. {caption}", drawn)

    train = read("shapes").query("split == 'train'")
    test = test.assign(selected=test.carma.where(test.chosen == "carma", test.blas))
    yield figure(1, "The faster algorithm on each training shape, from two sides.", draw.winners(train, blas))
    yield figure(2, "How much faster it is.", draw.advantage(train, blas))
    yield figure(3, f"CARMA against {blas} on the training shapes.", draw.relative_speed(train, blas))
    yield figure(4, "The weighted SVM's choice against the faster algorithm.", draw.share_of_best(test))
    yield figure(5, "Test shapes on which the weighted SVM picks the faster algorithm.", draw.outcomes(test))
    yield figure(6, "Accuracy as training shapes are added.", draw.convergence(read("convergence")))
    caption = "Selectors trained on three planes, each timed on its own. Shading shows the algorithm that is picked."
    yield figure(7, caption, draw.planes(read("planes"), blas))


def blocks(folder: GemmResults, on: str, suffix: str) -> Iterator[Block]:
    """`on` ends a title and `suffix` a file's name."""
    facts, stored = (read_facts(folder.table("timings")), json.loads((folder.paper / "metrics.json").read_text()))
    blas, protocol = LIBRARY_NAMES[stored["blas"]], facts["protocol"]
    for precision, metrics in stored["precisions"].items():
        test = (
            _read(folder, precision, "shapes").query("split == 'test'").merge(_read(folder, precision, "predictions"))
        )
        yield Heading(f"GEMM{on}: {blas} or CARMA, {precision}")
        where = f" in {precision}" * (len(stored["precisions"]) > 1) + on
        finding, answer = answers(test, blas, kernels.setting(facts, precision, [stored["blas"]]), where)
        yield from (replace(finding, caution=noise.caution(folder)), answer)
        used = (metrics["training_shapes"], metrics["test_shapes"], protocol["trials"], protocol["min_seconds"])
        settings = ", ".join(f"{value:g} {name}" for value, name in zip(used, _PAPER_PROTOCOL, strict=True))
        if any(value < paper for value, paper in zip(used, _PAPER_PROTOCOL.values(), strict=True)):
            yield Answer(
                CAVEATS, f"This is a quick study of GEMM ({settings}). examples/full.yaml has the paper's protocol."
            )
        yield (
            f"After Spillinger et al. (2015), with {settings}. A shape's speed is its best trial's. The selector is"
            " a support vector machine (SVM). The weighted one gives more weight to shapes on which the two algorithms"
            " differ more. Its gamma is"
            f" {metrics['gamma']:.3g}. Both algorithms call {facts['set_up']['libraries'][stored['blas']]}."
        )
        prefix = f"gemm-{precision}{suffix}"
        yield from _tables(folder.root.name, facts, metrics, blas, prefix)
        yield from _figures(folder, precision, test, blas, prefix)
