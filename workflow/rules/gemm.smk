# The paper's SVM, and the library that picks a GEMM algorithm for each call.

import platform

from perfcast.gemm.libraries import library_path
from perfcast.pipeline.fingerprint import of_path
from perfcast.layout import KERNELS

# The library holds the path of this installation's OpenBLAS, so it is built again wherever that differs.
LIBRARY_BUILD = [
    of_path(KERNELS / "gemm"),
    of_path(KERNELS / "library"),
    platform.machine(),
    library_path("openblas"),
]
GEMM = jobs.results.gemm("{machine}")
GEMM_MACHINES = jobs.config.machines_of(jobs.config.gemm)


rule train_svm:
    input:
        timings=GEMM.table("timings"),
        planes=GEMM.table("planes"),
        fingerprint=jobs.fingerprint("train_svm"),
    output:
        paper=directory(GEMM.paper),
        predictions=GEMM.table("predictions"),
    log:
        jobs.logs / "train_svm/{machine}.log",
    wildcard_constraints:
        machine=one_of(GEMM_MACHINES),
    conda:
        PINS
    resources:
        **job_resources.request("selectors", Estimate(30)),
        users_files=jobs.rescue,
    params:
        function="perfcast.gemm.paper.evaluate",
        settings=jobs.config.gemm.svm,
        seed=jobs.config.seed,
    message:
        "train_svm: {output}"
    shell:
        RUN_RECIPE


if jobs.config.gemm.portfolio:
    PRECISIONS = jobs.config.gemm.portfolio.precisions

    rule compile_decision:
        input:
            timings=[GEMM.portfolio(precision).table("timings") for precision in PRECISIONS],
            selectors=[GEMM.portfolio(precision).selector for precision in PRECISIONS],
            fingerprint=jobs.fingerprint("compile_decision"),
        output:
            decision=GEMM.decision,
        log:
            jobs.logs / "compile_decision/{machine}.log",
        wildcard_constraints:
            machine=one_of(GEMM_MACHINES),
        conda:
            PINS
        threads: job_resources.threads(2)
        resources:
            **job_resources.request("library", Estimate(15, memory_mb=2000)),
            cpus_per_task=2,
        params:
            function="perfcast.gemm.decision.compile_decision",
            precisions=PRECISIONS,
            seed=jobs.config.seed,
        message:
            "compile_decision: {output}"
        shell:
            RUN_RECIPE

    rule build_library:
        input:
            decision=GEMM.decision,
            fingerprint=jobs.fingerprint("build_library", also=LIBRARY_BUILD),
        output:
            library=GEMM.library["library"],
            header=GEMM.library["header"],
            pkg_config=GEMM.library["pkg_config"],
        log:
            jobs.logs / "build_library/{machine}.log",
        wildcard_constraints:
            machine=one_of(GEMM_MACHINES),
        conda:
            PINS
        resources:
            **job_resources.request("library", Estimate(2)),
            constraint=by("machine", GEMM_MACHINES, lambda machine: machine.constraint),
            slurm_partition=by("machine", GEMM_MACHINES, lambda machine: machine.partition),
        params:
            function="perfcast.gemm.library_build.build_library",
        message:
            "build_library: {output.library}"
        shell:
            RUN_RECIPE
