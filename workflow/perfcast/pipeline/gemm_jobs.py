"""The GEMM study's jobs on one type of machine."""

import math
import platform
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from perfcast.gemm.libraries import LIBRARIES, installed_version, library_path
from perfcast.gemm.portfolio import Portfolio
from perfcast.gemm.protocol import Candidates, Precision, Shape
from perfcast.gemm.shapes import PLANES
from perfcast.measuring.settings import Instance, Placement, Sampler
from perfcast.pipeline.job import Job, Key, Needs
from perfcast.pipeline.ledger import Labels, Ledger, Shard
from perfcast.pipeline.timing_jobs import in_shards, sampled_shards, selection, timed_table, timing_shard, whole_node
from perfcast.results.config import GemmStudy, Machine
from perfcast.results.paths import GemmResults
from perfcast.system.layout import KERNELS

_SLOW_FLOPS = 2e10
_MANY_CANDIDATES = 30
_LARGEST_BUFFERS_MB = 4000


def jobs(
    study: GemmStudy, machine: Machine, seed: int, folder: GemmResults, ledger: Ledger
) -> Iterator[tuple[Key, Job]]:
    yield from _paper(study, machine, seed, folder, ledger)
    if portfolio := study.portfolio:
        for precision in portfolio.precisions:
            own = folder.portfolio(precision)
            asked = [portfolio.model_dump(exclude={"precisions", "selector"}), machine.part(Placement), seed]
            files = int(bool(portfolio.shape_log and portfolio.shape_log.exists()))
            plan = partial(_portfolio_shards, portfolio, precision, machine, seed, folder)
            yield from selection(
                ledger.shards(own.table("timings"), own.shards, asked, files, plan), own, portfolio.selector, seed
            )
        yield from _library(portfolio.precisions, machine, seed, folder)


def _timing(function: str, arguments: dict[str, Any], machine: Machine, trials: int | Sampler, least: float) -> Job:
    """`trials` counts those of all algorithms on one shape, and each takes at `least` that many seconds."""
    shapes: Sequence[Instance] = arguments["instances"]
    matrices_mb = max(8e-6 * (own["m"] * own["k"] + own["n"] * (own["k"] + own["m"])) for own in shapes)
    if isinstance(trials, Sampler):
        seconds = trials.budget_seconds
    else:
        seconds = trials * sum(2 * (least + 2 * math.prod(own[side] for side in "mkn") / _SLOW_FLOPS) for own in shapes)
    needs = whole_node(machine, 1500 + matrices_mb + min(16 * matrices_mb, _LARGEST_BUFFERS_MB), seconds)
    arguments = arguments | {"placement": machine.part(Placement)}
    return Job(f"gemm.timing.{function}", arguments, sources=[KERNELS / "gemm"], needs=needs)


def _paper(
    study: GemmStudy, machine: Machine, seed: int, folder: GemmResults, ledger: Ledger
) -> Iterator[tuple[Key, Job]]:
    protocol, version = study.timing, installed_version("mkl") or installed_version("openblas")

    def shards(splits: dict[str, list[Shape]], labels: Labels) -> Iterator[Shard]:
        for precision in study.precisions:
            for split, shapes in splits.items():
                instances = [dict(zip("mkn", shape, strict=True), precision=precision) for shape in shapes]
                for own in in_shards(instances, study.shard_shapes):
                    arguments = {"instances": own, "protocol": protocol}
                    job = _timing("time_pair", arguments, machine, 2 * protocol.trials, protocol.min_seconds)
                    yield timing_shard(folder, {"split": split, **labels}, job, {}, version)

    plans = {
        "timings": lambda: list(shards(study.shapes.cube(seed), {})),
        "planes": lambda: [own for free in PLANES for own in shards(study.shapes.plane(free, seed), {"plane": free})],
    }
    asked = [study.model_dump(include={"precisions", "shapes", "timing"}), machine.part(Placement), seed]
    tables = {name: folder.table(name) for name in plans}
    for name, table in tables.items():
        yield from timed_table(ledger.shards(table, folder.shards, asked, 0, plans[name]), folder, table)
    outputs = {"output": folder.paper, "predictions": folder.table("predictions")}
    evaluate = Job("gemm.paper.evaluate", {**tables, "settings": study.svm, "seed": seed}, outputs, [*tables.values()])
    yield ("train_svm", folder.root.name), evaluate


def _portfolio_shards(
    study: Portfolio, precision: Precision, machine: Machine, seed: int, folder: GemmResults
) -> list[Shard]:
    def shard(labels: Labels, arguments: dict[str, Any]) -> Shard:
        trials = arguments["trials"]
        trials = trials if isinstance(trials, Sampler) else trials * _MANY_CANDIDATES
        arguments = arguments | {"candidates": candidates.model_dump(exclude={"libraries"})}
        job = _timing("time_portfolio", arguments, machine, trials, study.min_seconds)
        return timing_shard(folder.portfolio(precision), labels, job, {"candidates": candidates}, versions)

    candidates, versions = study.part(Candidates), [*map(installed_version, study.libraries)]
    return sampled_shards(study.instances(precision, seed), study, seed, shard)


def _library(
    precisions: Sequence[Precision], machine: Machine, seed: int, folder: GemmResults
) -> Iterator[tuple[Key, Job]]:
    parts = {own: (folder.portfolio(own).table("timings"), folder.portfolio(own).selector) for own in precisions}
    inputs, needs = [path for paths in parts.values() for path in paths], Needs(2000, cpus=2)
    arguments = {"portfolios": parts, "seed": seed}
    decide = Job("gemm.decision.compile_decision", arguments, {"output": folder.decision}, inputs, needs=needs)
    yield ("compile_decision", folder.root.name), decide

    build = Job(
        "gemm.library_build.build_library",
        {"decision": folder.decision},
        folder.library,
        [folder.decision],
        sources=[KERNELS / "gemm", KERNELS / "library"],
        # The library holds the paths of this installation's BLAS files, so it is built again wherever they differ.
        facts=[platform.machine(), *map(library_path, LIBRARIES)],
        needs=Needs(constraint=machine.constraint, partition=machine.partition),
    )
    yield ("build_library", folder.root.name), build
