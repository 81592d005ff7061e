# Snakemake reads this with every other profile too, and its keys win.
cores: all
show-failed-logs: true
# perfcast decides what is out of date, from each job's settings, files and code. Its outputs appear whole or not at all.
ignore-incomplete: true
rerun-triggers: mtime
quiet: [host, reason]
