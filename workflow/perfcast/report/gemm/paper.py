"""The report on the paper's pair of algorithms: Spillinger et al.'s tables and figures, for this machine."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from perfcast.report.gemm import claims, findings, kernels, published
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

# Two algorithms hardly differ if the faster one's mean lead is below this. The limit is twice this where neither is
# ahead overall and the lead can't be predicted, as it is then mostly noise.
_HARDLY = 0.05
_PAPER_PROTOCOL = {"training shapes": 1000, "test shapes": 1000, "trials": 15, "seconds a trial": 0.2}


def _published(value: float) -> Number:
    return Number(f"{value}%", value, "%")


def _tables(machine: str, facts: dict[str, Any], metrics: dict[str, Any], blas: str, prefix: str) -> Iterator[Table]:
    def table(number: str, caption: str, kind: str, columns: dict[str, str]) -> Table:
        theirs = published.WEIGHTED if kind == "weighted" else published.UNWEIGHTED
        values = {title: [percent(metrics[kind][key]), *map(_published, theirs[key])] for key, title in columns.items()}
        return Table(
            f"{prefix}-table-{number}", f"Table {number}. {caption}", pd.DataFrame({"Machine": names, **values})
        )

    names, here = [machine, *published.MACHINES], facts["machine"]
    threads = facts["set_up"]["algorithms"]["carma"]["threads"]
    hardware = pd.DataFrame(
        [(here["cores"], threads, here["cpu"]), *published.HARDWARE], columns=["Cores", "Threads", "CPU"]
    )
    hardware.insert(0, "Machine", names)
    hardware["Mean coefficient of variation"] = [percent(metrics["variation"]), *map(_published, published.VARIATION)]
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
    path = folder.table(name) if name in ("timings", "predictions") else folder.paper / f"{name}.parquet"
    return pd.read_parquet(path, filters=[("precision", "==", precision)])


def _evidence(folder: GemmResults, precision: str) -> dict[str, Any]:
    """For a folder from a release that didn't store it."""
    from perfcast.gemm.evidence import evidence  # scikit-learn takes a second to import

    return evidence(*(_read(folder, precision, name) for name in ("timings", "predictions", "convergence")))


def _selection(test: pd.DataFrame, blas: str) -> dict[str, Any]:
    shapes, speeds = test[["m", "k", "n"]], test[["blas", "carma"]].to_numpy()
    problem = Problem(shapes, shapes, [blas, "CARMA"], 1 / speeds[None])
    return evaluate(problem, (test.chosen == "carma").to_numpy(int), 0)


def answers(test: pd.DataFrame, blas: str, setting: str, where: str = "") -> tuple[Finding, Answer]:
    """`test` has each test shape's Gflop/s under `blas` and `carma`, and the `chosen` algorithm."""
    metrics = _selection(test, blas)
    differences = np.diff(np.log(test[["blas", "carma"]].to_numpy()))
    lead, is_even = np.expm1(np.abs(differences).mean()), abs(differences.mean()) < _HARDLY
    if are_alike := lead < (2 * _HARDLY if is_even and not metrics["worthwhile"] else _HARDLY):
        text = f"{setting}{blas} and CARMA hardly differ: the faster leads by {lead:.1%} on the average test shape."
    else:
        text = f"{setting}the faster of {blas} and CARMA leads by {lead:.1%} on the average test shape."
    text += " " + verdicts.gain(metrics, "Between these two, ")
    if metrics["worthwhile"] and lead >= _HARDLY:  # with little to gain, any selector has little to lose
        text += (
            f" The SVM loses {metrics['loss_under_oracle']['value']:.1%} to a perfect choice, where the paper's lost"
        )
        text += f" {published.span('loss_under_best')}."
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
        setting = kernels.setting(facts, precision, [stored["blas"]])
        finding, answer = answers(test, blas, setting, where)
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
        if "evidence" not in metrics:
            metrics["evidence"] = _evidence(folder, precision)
        yield from claims.blocks(metrics, _selection(test, blas), blas, setting, prefix)
        yield from _tables(folder.root.name, facts, metrics, blas, prefix)
        yield from _figures(folder, precision, test, blas, prefix)
