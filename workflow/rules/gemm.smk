gemm_results = results.gemm("{machine,[^/]+}")


rule library:
    input:
        plan.outputs("compile_decision", "build_library"),


rule train_svm:
    input:
        unpack(plan.inputs("train_svm", "machine")),
    output:
        paper=directory(gemm_results.paper),
        predictions=gemm_results.table("predictions"),
    log:
        f"{logs}/gemm/{{machine}}/train_svm.log",
    shell:
        RUN_RECIPE


rule compile_decision:
    input:
        unpack(plan.inputs("compile_decision", "machine")),
    output:
        gemm_results.decision,
    log:
        f"{logs}/gemm/{{machine}}/compile_decision.log",
    shell:
        RUN_RECIPE


rule build_library:
    input:
        unpack(plan.inputs("build_library", "machine")),
    output:
        **gemm_results.library,
    log:
        f"{logs}/gemm/{{machine}}/build_library.log",
    shell:
        RUN_RECIPE
