#!/usr/bin/env bash
# Runs its arguments, with their output in snakemake.txt, and lists every job in jobs.txt. Meanwhile it preempts the
# rules `cancelled` and `requeued`, and releases the rule `held` once the workflow has said that it waits for it.
job_of() {
    squeue --all --noheader --states=pending --format='%i %k' | awk -v rule="rule_$1" '$2 == rule { print $1 }'
}
(
    until [[ -e cancelled.starts && -e requeued.starts ]]; do sleep 0.2; done
    sbatch --quiet --partition=urgent --exclusive --output=/dev/null --wrap='sleep 3'
    # SLURM would keep a requeued job waiting for two minutes.
    until [[ $(job_of requeued) ]]; do sleep 0.2; done
    sleep 3
    scontrol update "JobId=$(job_of requeued)" StartTime=now
) &
(
    until grep -qs JobHeldUser snakemake.txt; do sleep 0.2; done
    sleep 5
    scontrol release "$(job_of held)"
) &
"$@" &> snakemake.txt
scontrol --all show jobs --oneliner > jobs.txt
