# Snakemake reads this with every other profile too, and its keys win.
cores: all
show-failed-logs: true
rerun-incomplete: true # so that the same command carries on after a kill
quiet: [host, reason]
