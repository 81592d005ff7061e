from perfcast.layout import ROOT


configfile: "config.yaml"


include: ROOT / "workflow/Snakefile"


rule all:
    input:
        jobs.outputs(),
    message:
        "all"
