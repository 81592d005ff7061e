rule misses:
    input:
        jobs.outputs("publish_misses"),


rule forecasts:
    input:
        jobs.outputs("publish_misses", "compare_runs", "fit_baseline", "fit_network", "score_models", "fit_forecaster"),


rule partitioning:
    input:
        jobs.outputs("partition"),


use rule job as trace with:
    input:
        jobs.inputs("trace"),
    output:
        results.cache.shard("{name}"),
    log:
        "logs/{run}/trace/{name}.log",
    wildcard_constraints:
        name=jobs.names("trace"),


use rule job as publish_misses with:
    input:
        jobs.inputs("publish_misses"),
    output:
        results.cache.misses("{name}"),
    log:
        "logs/{run}/publish_misses/{name}.log",
    wildcard_constraints:
        name=jobs.names("publish_misses"),


use rule job as compare_runs with:
    input:
        jobs.inputs("compare_runs"),
    output:
        results.cache.table("variation"),
    log:
        "logs/{run}/compare_runs.log",


use rule job as fit_baseline with:
    input:
        jobs.inputs("fit_baseline"),
    output:
        directory(results.cache.model("{name}")),
    log:
        "logs/{run}/fit_baseline/{name}.log",
    wildcard_constraints:
        name=jobs.names("fit_baseline"),


use rule job as fit_network with:
    input:
        jobs.inputs("fit_network"),
    output:
        directory(results.cache.model("{name}")),
    log:
        "logs/{run}/fit_network/{name}.log",
    wildcard_constraints:
        name=jobs.names("fit_network"),


use rule job as score_models with:
    input:
        jobs.inputs("score_models"),
    output:
        results.cache.table("{name}"),
    log:
        "logs/{run}/score_models/{name}.log",
    wildcard_constraints:
        name=jobs.names("score_models"),


use rule job as fit_forecaster with:
    input:
        jobs.inputs("fit_forecaster"),
    output:
        directory(results.cache.forecaster),
    log:
        "logs/{run}/fit_forecaster.log",


use rule job as partition with:
    input:
        jobs.inputs("partition"),
    output:
        results.cache.table("partitioning"),
    log:
        "logs/{run}/partition.log",
