gemm_results = results.gemm("{name}")


rule library:
    input:
        jobs.outputs("compile_decision", "build_library"),


use rule job as train_svm with:
    input:
        jobs.inputs("train_svm"),
    output:
        paper=directory(gemm_results.paper),
        predictions=gemm_results.table("predictions"),
    log:
        "logs/{run}/train_svm/{name}.log",
    wildcard_constraints:
        name=jobs.names("train_svm"),


use rule job as compile_decision with:
    input:
        jobs.inputs("compile_decision"),
    output:
        gemm_results.decision,
    log:
        "logs/{run}/compile_decision/{name}.log",
    wildcard_constraints:
        name=jobs.names("compile_decision"),


use rule job as build_library with:
    input:
        jobs.inputs("build_library"),
    output:
        **gemm_results.library,
    log:
        "logs/{run}/build_library/{name}.log",
    wildcard_constraints:
        name=jobs.names("build_library"),
