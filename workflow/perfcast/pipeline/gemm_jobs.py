"""The GEMM study's jobs, each with its rule and the values of that rule's wildcards."""

import platform
from collections.abc import Iterator
from typing import Any

from perfcast.gemm.libraries import LIBRARIES, library_path
from perfcast.gemm.portfolio import Portfolio
from perfcast.gemm.protocol import Candidates
from perfcast.gemm.shapes import PLANES
from perfcast.layout import KERNELS
from perfcast.pipeline.config import GemmStudy
from perfcast.pipeline.job import Job, Key
from perfcast.pipeline.timing_jobs import Labels, Shard, in_shards, sampled_shards, selection, timed_table
from perfcast.results import GemmResults


def jobs(study: GemmStudy, seed: int, folder: GemmResults) -> Iterator[tuple[Key, Job]]:
    yield from _paper(study, seed, folder)
    if study.portfolio:
        yield from _portfolio(study.portfolio, study.machine, seed, folder)


def _measurement(function: str, arguments: dict[str, Any]) -> Job:
    return Job(f"gemm.timing.{function}", arguments, sources=[KERNELS / "gemm"], is_measurement=True)


def _paper(study: GemmStudy, seed: int, folder: GemmResults) -> Iterator[tuple[Key, Job]]:
    def shards(splits: dict[str, Any], labels: Labels) -> Iterator[Shard]:
        for precision in study.precisions:
            for split, shapes in splits.items():
                instances = [dict(zip("mkn", shape, strict=True), precision=precision) for shape in shapes]
                for own in in_shards(instances, study.shard_shapes):
                    yield (
                        {"split": split, **labels},
                        _measurement("time_pair", {"instances": own, "protocol": study.timing}),
                    )

    tables = {name: folder.table(name) for name in ("timings", "planes")}
    yield from timed_table(shards(study.shapes.cube(seed), {}), folder, tables["timings"])
    planes = [shard for free in PLANES for shard in shards(study.shapes.plane(free, seed), {"plane": free})]
    yield from timed_table(planes, folder, tables["planes"])
    outputs = {"output": folder.paper, "predictions": folder.table("predictions")}
    evaluate = Job("gemm.paper.evaluate", {**tables, "settings": study.svm, "seed": seed}, outputs, [*tables.values()])
    yield ("train_svm", study.machine), evaluate


def _portfolio(study: Portfolio, machine: str, seed: int, folder: GemmResults) -> Iterator[tuple[Key, Job]]:
    def job(arguments: dict[str, Any]) -> Job:
        return _measurement("time_portfolio", arguments | {"candidates": study.part(Candidates)})

    parts = {}
    for precision in study.precisions:
        own = folder.portfolio(precision)
        yield from selection(
            sampled_shards(study.instances(precision, seed), study, seed, job), own, study.selector, seed
        )
        parts[precision] = own.table("timings"), own.selector
    needs = [path for paths in parts.values() for path in paths]
    decide = Job(
        "gemm.decision.compile_decision", {"portfolios": parts, "seed": seed}, {"output": folder.decision}, needs
    )
    yield ("compile_decision", machine), decide

    # The library holds the paths of this installation's BLAS files, so it is built again wherever they differ.
    place = [platform.machine(), *map(library_path, LIBRARIES)]
    sources = [KERNELS / "gemm", KERNELS / "library"]
    build = Job(
        "gemm.library_build.build_library",
        {"decision": folder.decision},
        folder.library,
        [folder.decision],
        sources,
        place,
    )
    yield ("build_library", machine), build
