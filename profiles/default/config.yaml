cores: all
rerun-incomplete: true
show-failed-logs: true
# A job's recipe already holds its settings and a digest of its code.
rerun-triggers: mtime
