gemm_results = results.gemm("{machine}")


rule timings:
    input:
        plan.outputs("time_gemm", "merge_timings"),


rule selector:
    input:
        plan.outputs("time_gemm", "merge_timings", "train_svm"),


rule time_gemm:
    input:
        unpack(plan.inputs("time_gemm", "machine", "shard")),
    output:
        gemm_results.shard("{shard}"),
    log:
        f"{logs}/time_gemm/{{machine}}-{{shard}}.log",
    # Taking every core keeps all other jobs off the machine.
    threads: workflow.cores
    shell:
        RUN_RECIPE


rule merge_timings:
    input:
        unpack(plan.inputs("merge_timings", "machine", "table")),
    output:
        gemm_results.table("{table,timings|planes}"),
    log:
        f"{logs}/merge_timings/{{machine}}-{{table}}.log",
    shell:
        RUN_RECIPE


rule train_svm:
    input:
        unpack(plan.inputs("train_svm", "machine")),
    output:
        paper=directory(gemm_results.paper),
        predictions=gemm_results.table("predictions"),
    log:
        f"{logs}/train_svm/{{machine}}.log",
    shell:
        RUN_RECIPE


wildcard_constraints:
    machine="[^/]+",
