# snakemake --profile slurm. docs/clusters.md has the rest.
__use_yte__: true
__definitions__:
  - from perfcast.pipeline.slurm import status_command

# Set these if your site needs them.
default-resources:
  # slurm_account: my-project
  # slurm_partition: batch
  # With this key the executor starts no srun, which it would deprive of SLURM_CONF. With 0 it asks for no MPI.
  mpi: 0

executor: slurm
jobs: 100
local-cores: 2
retries: 2 # each with twice the memory and time
keep-going: true
latency-wait: 60
slurm-status-command: ?status_command()
slurm-init-seconds-before-status-checks: 10
slurm-pass-command-as-script: true # one shell fewer for a folder's name to pass through
slurm-logdir: logs/slurm
