rule timings:
    input:
        jobs.outputs("merge_timings"),


rule selectors:
    input:
        jobs.outputs("merge_timings", "train_svm", "train_selector"),


use rule job as time_shard with:
    input:
        jobs.inputs("time_shard"),
    output:
        results.root / "{name}",
    log:
        "logs/{run}/time_shard/{name}.log",
    wildcard_constraints:
        name=jobs.names("time_shard"),


use rule job as merge_timings with:
    input:
        jobs.inputs("merge_timings"),
    output:
        results.root / "{name}",
    log:
        "logs/{run}/merge_timings/{name}.log",
    wildcard_constraints:
        name=jobs.names("merge_timings"),


use rule job as train_selector with:
    input:
        jobs.inputs("train_selector"),
    output:
        directory(results.root / "{name}"),
    log:
        "logs/{run}/train_selector/{name}.log",
    wildcard_constraints:
        name=jobs.names("train_selector"),
