"""The GEMM study's jobs, each with its rule and the values of that rule's wildcards."""

from collections.abc import Iterator
from pathlib import Path

from perfcast.gemm.shapes import PLANES
from perfcast.layout import KERNELS
from perfcast.pipeline.config import GemmStudy
from perfcast.pipeline.job import Job, Key
from perfcast.results import GemmResults


def jobs(study: GemmStudy, seed: int, folder: GemmResults) -> Iterator[tuple[Key, Job]]:
    cube = [({"split": split}, shapes) for split, shapes in study.shapes.cube(seed).items()]
    planes = [
        ({"split": split, "plane": free}, shapes)
        for free in PLANES
        for split, shapes in study.shapes.plane(free, seed).items()
    ]
    for table, parts in (("timings", cube), ("planes", planes)):
        shards: list[tuple[Path, dict[str, str]]] = []
        for precision in study.precisions:
            for labels, shapes in parts:
                for first in range(0, len(shapes), study.shard_shapes):
                    own = shapes[first : first + study.shard_shapes]
                    arguments = {"shapes": own, "precision": precision, "protocol": study.timing}
                    job = Job("gemm.timing.measure_shard", arguments, sources=[KERNELS / "gemm"], is_measurement=True)
                    name = "-".join([*labels.values(), job.fingerprint])
                    job.outputs["output"] = folder.shard(name)
                    shards.append((folder.shard(name), labels))
                    yield ("time_gemm", study.machine, name), job
        needs = [path for path, _ in shards]
        merge = Job("gemm.timing.merge_shards", {"shards": shards}, {"output": folder.table(table)}, needs)
        yield ("merge_timings", study.machine, table), merge

    tables = {name: folder.table(name) for name in ("timings", "planes")}
    outputs = {"output": folder.paper, "predictions": folder.table("predictions")}
    evaluate = Job("gemm.paper.evaluate", {**tables, "settings": study.svm, "seed": seed}, outputs, [*tables.values()])
    yield ("train_svm", study.machine), evaluate
