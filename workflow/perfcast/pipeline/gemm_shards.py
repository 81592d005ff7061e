"""The shards of the GEMM study's tables, on one type of machine."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from perfcast.gemm.libraries import forced_kernels, installed_version, paper_library
from perfcast.gemm.portfolio import Portfolio
from perfcast.gemm.protocol import Candidates, Precision, Shape
from perfcast.gemm.shapes import PLANES
from perfcast.layout import KERNELS
from perfcast.measuring.settings import Placement
from perfcast.pipeline.estimates import Estimate, gemm_timing
from perfcast.pipeline.ledger import Table
from perfcast.pipeline.shards import Labels, Measurement, Shard, in_shards, sampled_parts, timing_shard
from perfcast.results.config import GemmStudy, Machine
from perfcast.results.paths import GemmResults
from perfcast.toolchain.compiler import user_flags

_CANDIDATES_A_LIBRARY, _TILED_CANDIDATES = 6, 3  # on a few cores


def tables(study: GemmStudy, machine: Machine, seed: int, folder: GemmResults) -> Iterator[Table]:
    def pair(parts: list[tuple[Labels, dict[str, list[Shape]]]]) -> list[Shard]:
        return [shard for part in parts for shard in _pair_shards(study, machine, folder.shards, *part)]

    def planes() -> list[Shard]:
        return pair([({"plane": free}, study.shapes.plane(free, seed)) for free in PLANES])

    asked = [study.model_dump(include={"precisions", "shapes", "timing"}), machine.part(Placement), seed]
    yield Table(folder.table("timings"), folder.shards, asked, lambda: pair([({}, study.shapes.cube(seed))]))
    yield Table(folder.table("planes"), folder.shards, asked, planes)
    if portfolio := study.portfolio:
        asked = [portfolio.model_dump(exclude={"precisions", "selector"}), machine.part(Placement), seed]
        lacks_input = bool(portfolio.shape_log and not portfolio.shape_log.exists())
        for precision in portfolio.precisions:
            part = folder.portfolio(precision)
            wanted = partial(_portfolio_shards, portfolio, precision, machine, seed, folder)
            yield Table(part.table("timings"), part.shards, asked, wanted, lacks_input)


def _measurement(function: str, arguments: dict[str, Any], machine: Machine, estimate: Estimate) -> Measurement:
    return Measurement(
        function=f"perfcast.gemm.timing.{function}",
        arguments=arguments | {"placement": machine.part(Placement)},
        sources=[KERNELS / "gemm"],
        estimate=estimate,
        machine=machine,
    )


def _builds(libraries: Sequence[str]) -> object:
    """Each library's version, and the kernels that it is told to run."""
    return [(name, installed_version(name)) for name in libraries], forced_kernels(filter(installed_version, libraries))


def _pair_shards(
    study: GemmStudy, machine: Machine, folder: Path, labels: Labels, splits: dict[str, list[Shape]]
) -> Iterator[Shard]:
    protocol, builds = study.timing, _builds([paper_library()])
    for precision in study.precisions:
        for split, shapes in splits.items():
            instances = [dict(zip("mkn", shape, strict=True), precision=precision) for shape in shapes]
            for part in in_shards(instances, study.shard_shapes):
                estimate = gemm_timing(part, protocol.trials, 2, protocol.min_seconds)
                measurement = _measurement("time_pair", {"instances": part, "protocol": protocol}, machine, estimate)
                key = measurement.fingerprint(user_flags())
                yield timing_shard(folder, {"split": split, **labels}, measurement, key, builds)


def _portfolio_shards(
    portfolio: Portfolio, precision: Precision, machine: Machine, seed: int, folder: GemmResults
) -> Iterator[Shard]:
    candidates, builds = portfolio.part(Candidates), _builds(portfolio.libraries)
    count = _CANDIDATES_A_LIBRARY * len(portfolio.libraries) + _TILED_CANDIDATES
    protocol = candidates.model_dump(exclude={"libraries"})
    for labels, arguments in sampled_parts(portfolio.instances(precision, seed), portfolio, seed):
        estimate = gemm_timing(arguments["instances"], arguments["trials"], count, portfolio.min_seconds)
        arguments |= {"candidates": candidates, "machine_folder": folder.root}
        measurement = _measurement("time_portfolio", arguments, machine, estimate)
        key = measurement.fingerprint(protocol, user_flags(), left_out=["candidates", "machine_folder"])
        yield timing_shard(folder.portfolio(precision).shards, labels, measurement, key, builds)
