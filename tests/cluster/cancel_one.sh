#!/usr/bin/env bash
# Runs its arguments, cancels the first timing job that starts, and lists every job in jobs.txt.
(
    until job=$(squeue --noheader --states=running --format='%i %k' | grep -m1 time_shard); do sleep 0.2; done
    scancel "${job%% *}"
) &
"$@"
status=$?
scontrol show jobs --oneliner > jobs.txt
exit $status
