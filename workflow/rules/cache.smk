rule misses:
    input:
        plan.outputs("trace", "publish_misses"),


rule forecasts:
    input:
        plan.outputs("trace", "publish_misses", "fit_forecaster", "score_forecasters"),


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


rule fit_forecaster:
    input:
        unpack(plan.inputs("fit_forecaster", "model")),
    output:
        directory(results.cache.model("{model,[a-z]+}")),
    log:
        f"{logs}/fit_forecaster/{{model}}.log",
    shell:
        RUN_RECIPE


rule score_forecasters:
    input:
        unpack(plan.inputs("score_forecasters")),
    output:
        results.cache.scores,
    log:
        f"{logs}/score_forecasters.log",
    shell:
        RUN_RECIPE
