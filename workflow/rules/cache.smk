rule misses:
    input:
        plan.outputs("trace", "publish_misses"),


rule forecasts:
    input:
        plan.outputs("trace", "publish_misses", "compare_runs", "fit_model", "score_models", "fit_forecaster"),


rule trace:
    input:
        unpack(plan.inputs("trace", "shard")),
    output:
        results.cache.shard("{shard}"),
    log:
        f"{logs}/trace/{{shard}}.log",
    shell:
        RUN_RECIPE


rule publish_misses:
    input:
        unpack(plan.inputs("publish_misses", "workload")),
    output:
        results.cache.misses("{workload}"),
    log:
        f"{logs}/publish_misses/{{workload}}.log",
    shell:
        RUN_RECIPE


rule compare_runs:
    input:
        unpack(plan.inputs("compare_runs")),
    output:
        results.cache.table("variation"),
    log:
        f"{logs}/compare_runs.log",
    shell:
        RUN_RECIPE


rule fit_model:
    input:
        unpack(plan.inputs("fit_model", "model")),
    output:
        directory(results.cache.model("{model,[a-z0-9-]+}")),
    log:
        f"{logs}/fit_model/{{model}}.log",
    shell:
        RUN_RECIPE


rule score_models:
    input:
        unpack(plan.inputs("score_models", "table")),
    output:
        results.cache.table("{table,scores|mixer_variants}"),
    log:
        f"{logs}/score_models/{{table}}.log",
    shell:
        RUN_RECIPE


rule fit_forecaster:
    input:
        unpack(plan.inputs("fit_forecaster")),
    output:
        directory(results.cache.forecaster),
    log:
        f"{logs}/fit_forecaster.log",
    shell:
        RUN_RECIPE


rule partition:
    input:
        unpack(plan.inputs("partition")),
    output:
        results.cache.table("partitioning"),
    log:
        f"{logs}/partition.log",
    shell:
        RUN_RECIPE
