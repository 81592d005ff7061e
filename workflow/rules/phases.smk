# Cut each workload into phases by the code that it runs, and ask what makes it predictable.

from perfcast.phases.file_names import TABLES as PHASE_TABLES

FIRST_SEEDS = [str(model) for model in jobs.config.cache.forecast.models]


rule find_phases:
    input:
        tables=list(FIRST_RUNS.values()),
        folders=[str(CACHE.model(name)) for name in FIRST_SEEDS],
        fingerprint=jobs.fingerprint("find_phases"),
    output:
        **{name: CACHE.table(name) for name in PHASE_TABLES},
    log:
        jobs.logs / "find_phases.log",
    localrule: True
    conda:
        PINS
    resources:
        **job_resources.request("forecasts", Estimate(5)),
    params:
        function="perfcast.phases.study.write_tables",
        workloads=list(FIRST_RUNS),
        programs=[workload.program_name for workload in jobs.config.cache.workloads],
        models=FIRST_SEEDS,
        which=jobs.config.cache.series,
        seed=jobs.config.seed,
    message:
        "find_phases: {output.phases}"
    shell:
        RUN_RECIPE
