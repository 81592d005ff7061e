# Each stage as a target.

from perfcast.results.stages import stage_files

STAGE_FILES = stage_files(jobs.config, jobs.results)


rule timings:
    input:
        STAGE_FILES["timings"],


rule selectors:
    input:
        STAGE_FILES["timings"],
        STAGE_FILES["selectors"],


rule library:
    input:
        STAGE_FILES["library"],


rule misses:
    input:
        STAGE_FILES["misses"],


rule forecasts:
    input:
        STAGE_FILES["misses"],
        STAGE_FILES["forecasts"],


rule partitioning:
    input:
        STAGE_FILES["partitioning"],
