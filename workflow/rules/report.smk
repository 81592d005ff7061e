use rule job as report with:
    input:
        jobs.inputs("report"),
    output:
        page=report(results.report, category="Report"),
        figures=report(
            directory(results.figures), patterns=["{figure}.pdf", "{table}.csv"], category="Figures and tables"
        ),
        summary=results.summary,
    log:
        "logs/{run}/report.log",


use rule job as manifest with:
    input:
        jobs.inputs("manifest"),
    output:
        results.manifest,
    log:
        "logs/{run}/manifest.log",
