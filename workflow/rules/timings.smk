# Time algorithms in shards, merge the shards, and train selectors: for GEMM and for the user's commands alike.

from perfcast.results.stages import selector_settings

TIMINGS = jobs.measurements(jobs.results.root, STAGE_FILES["timings"])
TIMING_TABLES = {str(path.relative_to(jobs.results.root).with_suffix("")): path for path in STAGE_FILES["timings"]}
SELECTOR_SETTINGS = selector_settings(jobs.config, jobs.results)


rule time_shard:
    input:
        fingerprint=jobs.fingerprint("time_shard"),
    output:
        shard=jobs.link(jobs.results.root / "{shard}.parquet"),
    log:
        jobs.logs / "time_shard/{shard}.log",
    wildcard_constraints:
        shard=one_of(TIMINGS),
    conda:
        PINS
    threads: job_resources.threads(None)
    resources:
        # A timing that runs out of time carries on in its next attempt, so a small margin will do.
        **job_resources.request("timings", by("shard", TIMINGS, lambda timing: timing.estimate), margin=3),
        cpus_per_task=-1,  # given no count, the job's one task gets every CPU of its node
        slurm_extra="--exclusive",
        constraint=by("shard", TIMINGS, lambda timing: timing.machine.constraint),
        slurm_partition=by("shard", TIMINGS, lambda timing: timing.machine.partition),
    params:
        function=by("shard", TIMINGS, lambda timing: timing.function),
        arguments=by("shard", TIMINGS, lambda timing: timing.arguments),
    message:
        "time_shard: {wildcards.shard}"
    shell:
        RUN_RECIPE


rule merge_timings:
    input:
        shards=by("table", TIMING_TABLES, jobs.shards),
        fingerprint=jobs.fingerprint("merge_timings", unused=("perfcast.measuring.adaptive",)),
    output:
        table=jobs.results.root / "{table}.parquet",
    log:
        jobs.logs / "merge_timings/{table}.log",
    wildcard_constraints:
        table=one_of(TIMING_TABLES),
    localrule: True
    conda:
        PINS
    resources:
        **job_resources.request("timings", Estimate(1)),
    params:
        function="perfcast.measuring.shards.merge",
        labels=by("table", TIMING_TABLES, lambda table: [shard.labels for shard in jobs.plan.tables[table]]),
    message:
        "merge_timings: {output}"
    shell:
        RUN_RECIPE


rule train_selector:
    input:
        timings=jobs.results.root / "{folder}/timings.parquet",
        fingerprint=jobs.fingerprint("train_selector"),
    output:
        selector=directory(jobs.results.root / "{folder}/selector"),
    log:
        jobs.logs / "train_selector/{folder}.log",
    wildcard_constraints:
        folder=one_of(SELECTOR_SETTINGS),
    conda:
        PINS
    threads: job_resources.threads(2)
    resources:
        **job_resources.request("selectors", Estimate(15, memory_mb=2000), margin=60),
        cpus_per_task=2,
        users_files=jobs.rescue,
    params:
        function="perfcast.selection.select.select",
        settings=by("folder", SELECTOR_SETTINGS),
        seed=jobs.config.seed,
    message:
        "train_selector: {output}"
    shell:
        RUN_RECIPE
