# The report, and the manifest that lets others check the results.

from perfcast.pipeline.fingerprint import of_path
from perfcast.results.redaction import shareable
from perfcast.layout import PACKAGE
from perfcast.toolchain.versions import software_versions

RESULT_FILES = [path for paths in STAGE_FILES.values() for path in paths]


rule report:
    input:
        results=[path for path in RESULT_FILES if path.suffix not in (".so", ".h", ".pc")],
        fingerprint=jobs.fingerprint("report", also=of_path(PACKAGE / "report/page")),
    output:
        page=report(jobs.results.report, category="Report"),
        figures=report(
            directory(jobs.results.figures), patterns=["{figure}.pdf", "{table}.csv"], category="Figures and tables"
        ),
        summary=jobs.results.summary,
    log:
        jobs.logs / "report.log",
    localrule: True
    conda:
        PINS
    resources:
        **job_resources.request("report", Estimate(20)),
        users_files=jobs.rescue,
    params:
        function="perfcast.report.whole_run.write_report",
        folder=always(jobs.results.root),
        config=shareable(jobs.config),
        versions=software_versions(),
        unchecked=jobs.plan.unchecked(),
    message:
        "report: {output.page}"
    shell:
        RUN_RECIPE


rule manifest:
    input:
        used=[
            *map(jobs.link, jobs.plan.shards),
            *RESULT_FILES,
            jobs.results.report,
            jobs.results.figures,
            jobs.results.summary,
        ],
        fingerprint=jobs.fingerprint("manifest", also=jobs.plan.ledger),
    output:
        manifest=jobs.results.manifest,
    log:
        jobs.logs / "manifest.log",
    localrule: True
    conda:
        PINS
    resources:
        **job_resources.request("report", Estimate(1)),
    params:
        function="perfcast.pipeline.manifest.write",
        folder=always(jobs.results.root),
        config=shareable(jobs.config),
        versions=software_versions(),
        unchecked=jobs.plan.unchecked(),
    message:
        "manifest: {output}"
    shell:
        RUN_RECIPE
