# Snakemake reads this with every other profile too, and its keys win.
cores: all
rerun-incomplete: true
show-failed-logs: true
# perfcast decides what is out of date, from each job's settings, files and code.
rerun-triggers: mtime
quiet: [host, reason]
