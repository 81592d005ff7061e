rule report:
    input:
        unpack(plan.inputs("report")),
    output:
        page=results.report,
        figures=directory(results.figures),
    log:
        f"{logs}/report.log",
    shell:
        RUN_RECIPE


rule manifest:
    input:
        unpack(plan.inputs("manifest")),
    output:
        results.manifest,
    log:
        f"{logs}/manifest.log",
    shell:
        RUN_RECIPE
