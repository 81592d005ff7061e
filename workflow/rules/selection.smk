rule timings:
    input:
        plan.outputs("time_shard", "merge_timings"),


rule selectors:
    input:
        plan.outputs("time_shard", "merge_timings", "train_svm", "train_selector"),


rule time_shard:
    input:
        unpack(plan.inputs("time_shard", "path")),
    output:
        results.root / "{path,(gemm|studies)/.+/shards/[^/]+[.]parquet}",
    log:
        f"{logs}/{{path}}.log",
    # Taking every core keeps all other jobs off the machine.
    threads: workflow.cores
    shell:
        RUN_RECIPE


rule merge_timings:
    input:
        unpack(plan.inputs("merge_timings", "path")),
    output:
        results.root / "{path,(gemm|studies)/.+/(timings|planes)[.]parquet}",
    log:
        f"{logs}/{{path}}.log",
    shell:
        RUN_RECIPE


rule train_selector:
    input:
        unpack(plan.inputs("train_selector", "path")),
    output:
        directory(results.root / "{path,(gemm|studies)/.+/selector}"),
    log:
        f"{logs}/{{path}}.log",
    shell:
        RUN_RECIPE
