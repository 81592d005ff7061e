# Fit and score models of the miss rates, train the forecaster that users keep, and share a cache by its forecasts.
#
# A cluster's executor puts input paths in shell commands, so these rules read the shards, which have no workload's name.

from perfcast.forecast.settings import NETWORKS
from perfcast.partition.settings import SharedCache
from perfcast.pipeline.fingerprint import of_network
from perfcast.results.stages import fits, model_settings, score_tables

CACHE_STUDY = jobs.config.cache
FITS, SCORE_TABLES = fits(CACHE_STUDY), score_tables(CACHE_STUDY)
NETWORK_FITS = {name: fit for name, fit in FITS.items() if fit.model in NETWORKS}
FIT_ESTIMATES = {name: estimates.fitting(CACHE_STUDY, fit.model) for name, fit in FITS.items()}
NETWORK_CODE = ("perfcast.forecast.lanes", "perfcast.forecast.network_files", "perfcast.forecast.training_loop")
BASELINE_CODE = ("perfcast.forecast.baselines",)
GPUS = 1 if CACHE_STUDY.forecast.device == "cuda" else None


rule fit_baseline:
    input:
        tables=list(FIRST_RUNS.values()),
        fingerprint=jobs.fingerprint("fit_baseline", unused=NETWORK_CODE),
    output:
        model=directory(CACHE.model("{fit}")),
    log:
        jobs.logs / "fit_baseline/{fit}.log",
    wildcard_constraints:
        fit=one_of(name for name in FITS if name not in NETWORK_FITS),
    localrule: True
    conda:
        PINS
    resources:
        **job_resources.request("forecasts", by("fit", FIT_ESTIMATES)),
        users_files=jobs.rescue,
    params:
        function="perfcast.forecast.model_fitting.fit_to_tables",
        model=by("fit", FITS, lambda fit: fit.model),
        workloads=list(FIRST_RUNS),
        which=by("fit", FITS, lambda fit: fit.which),
        settings=by("fit", FITS, lambda fit: model_settings(CACHE_STUDY, fit.model)),
        seed=jobs.config.seed,
    message:
        "fit_baseline: {output}"
    shell:
        RUN_RECIPE


rule fit_network:
    input:
        tables=list(FIRST_RUNS.values()),
        fingerprint=jobs.fingerprint(
            "fit_network", also=by("fit", NETWORK_FITS, lambda fit: of_network(fit.model)), unused=BASELINE_CODE
        ),
    output:
        model=directory(CACHE.model("{fit}")),
    log:
        jobs.logs / "fit_network/{fit}.log",
    wildcard_constraints:
        fit=one_of(NETWORK_FITS),
    conda:
        PINS
    resources:
        **job_resources.request("forecasts", by("fit", FIT_ESTIMATES)),
        gpu=always(GPUS),
        users_files=jobs.rescue,
    params:
        function="perfcast.forecast.model_fitting.fit_to_tables",
        model=by("fit", FITS, lambda fit: fit.model),
        workloads=list(FIRST_RUNS),
        which=by("fit", FITS, lambda fit: fit.which),
        settings=by("fit", FITS, lambda fit: model_settings(CACHE_STUDY, fit.model, "device")),
        line_bytes=by("fit", FITS, lambda fit: fit.line_bytes),
        left_out=by("fit", FITS, lambda fit: fit.left_out),
        is_rounded=by("fit", FITS, lambda fit: fit.is_rounded),
        seed=by("fit", FITS, lambda fit: (jobs.config.seed + fit.repeat) % 2**32),
    message:
        "fit_network: {output}"
    shell:
        RUN_RECIPE


rule score_models:
    input:
        folders=by("table", SCORE_TABLES, lambda table: [str(CACHE.model(name)) for name in table.fits]),
        fingerprint=jobs.fingerprint("score_models"),
    output:
        scores=CACHE.table("{table}"),
    log:
        jobs.logs / "score_models/{table}.log",
    wildcard_constraints:
        table=one_of(SCORE_TABLES),
    localrule: True
    conda:
        PINS
    resources:
        **job_resources.request("forecasts", Estimate(1)),
    params:
        function="perfcast.forecast.scores.score",
        models=by("table", SCORE_TABLES, lambda table: [FITS[name].scored_as for name in table.fits]),
        reference=by("table", SCORE_TABLES, lambda table: table.reference),
        labels=by("table", SCORE_TABLES, lambda table: table.labels),
    message:
        "score_models: {output}"
    shell:
        RUN_RECIPE


if "mixer" in FITS:

    rule fit_forecaster:
        input:
            tables=list(FIRST_RUNS.values()),
            fingerprint=jobs.fingerprint("fit_forecaster", also=of_network("mixer"), unused=BASELINE_CODE),
        output:
            forecaster=directory(CACHE.forecaster),
        log:
            jobs.logs / "fit_forecaster.log",
        conda:
            PINS
        resources:
            **job_resources.request("forecasts", estimates.fitting(CACHE_STUDY, "mixer")),
            gpu=always(GPUS),
            users_files=jobs.rescue,
        params:
            function="perfcast.forecast.forecaster_fitting.fit_to_tables",
            workloads=list(FIRST_RUNS),
            which=CACHE_STUDY.series,
            settings=model_settings(CACHE_STUDY, "mixer", "device", "horizon"),
            seed=jobs.config.seed,
        message:
            "fit_forecaster: {output}"
        shell:
            RUN_RECIPE


if CACHE_STUDY.partition:
    MIXES = CACHE_STUDY.partition.fixed_mixes(list(FIRST_RUNS), jobs.config.seed)
    MIXED_RUNS = {name: shard for name, shard in FIRST_RUNS.items() if any(name in mix for mix in MIXES)}

    rule partition:
        input:
            tables=list(MIXED_RUNS.values()),
            forecaster=CACHE.forecaster,
            fingerprint=jobs.fingerprint("partition", also=of_network("mixer"), unused=BASELINE_CODE),
        output:
            partitioning=CACHE.table("partitioning"),
        log:
            jobs.logs / "partition.log",
        conda:
            PINS
        threads: job_resources.threads(2)
        resources:
            **job_resources.request("partitioning", estimates.partitioning(CACHE_STUDY)),
            cpus_per_task=2,
        params:
            function="perfcast.partition.compare.compare",
            workloads=list(MIXED_RUNS),
            mixes=MIXES,
            which=CACHE_STUDY.series,
            split=CACHE_STUDY.forecast.split,
            cache=CACHE_STUDY.partition.part(SharedCache),
            seed=jobs.config.seed,
        message:
            "partition: {output}"
        shell:
            RUN_RECIPE
