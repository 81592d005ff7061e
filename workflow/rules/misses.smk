# Trace the workloads, and publish each one's miss table under its name.

from perfcast.pipeline.trace_programs import installing

CACHE = jobs.results.cache
TRACES = jobs.measurements(CACHE.shards, STAGE_FILES["misses"])
WORKLOAD_RUNS = {workload.name: jobs.shards(CACHE.misses(workload.name)) for workload in jobs.config.cache.workloads}
FIRST_RUNS = {name: runs[0] for name, runs in WORKLOAD_RUNS.items()}
REPEATED_RUNS = {name: runs for name, runs in WORKLOAD_RUNS.items() if len(runs) > 1}


rule trace:
    input:
        fingerprint=jobs.fingerprint("trace"),
    output:
        shard=jobs.link(CACHE.shard("{shard}")),
    log:
        jobs.logs / "trace/{shard}.log",
    wildcard_constraints:
        shard=one_of(TRACES),
    conda:
        PINS
    threads: job_resources.threads(2)
    resources:
        **job_resources.request("misses", by("shard", TRACES, lambda trace: trace.estimate), margin=5),
        cpus_per_task=2,
        install=installing(workflow, TRACES),
    params:
        function="perfcast.workloads.measure.trace_workload",
        arguments=by("shard", TRACES, lambda trace: trace.arguments),
    message:
        "trace: {wildcards.shard}"
    shell:
        RUN_RECIPE


rule publish_misses:
    input:
        source=by("workload", FIRST_RUNS),
        fingerprint=jobs.fingerprint("publish_misses"),
    output:
        misses=CACHE.misses("{workload}"),
    log:
        jobs.logs / "publish_misses/{workload}.log",
    wildcard_constraints:
        workload=one_of(WORKLOAD_RUNS),
    localrule: True
    conda:
        PINS
    resources:
        **job_resources.request("misses", Estimate(1)),
    params:
        function="perfcast.output.files.copy_file",
    message:
        "publish_misses: {output}"
    shell:
        RUN_RECIPE


if REPEATED_RUNS:

    rule compare_runs:
        input:
            first_runs=[first for first, _ in REPEATED_RUNS.values()],
            second_runs=[second for _, second in REPEATED_RUNS.values()],
            fingerprint=jobs.fingerprint("compare_runs"),
        output:
            variation=CACHE.table("variation"),
        log:
            jobs.logs / "compare_runs.log",
        localrule: True
        conda:
            PINS
        resources:
            **job_resources.request("forecasts", Estimate(2)),
        params:
            function="perfcast.forecast.variation.compare_runs",
            workloads=list(REPEATED_RUNS),
            which=jobs.config.cache.series,
        message:
            "compare_runs: {output}"
        shell:
            RUN_RECIPE
