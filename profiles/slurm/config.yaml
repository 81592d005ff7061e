# snakemake --profile slurm. docs/clusters.md has the rest.
__use_yte__: true
__definitions__:
  - from perfcast.pipeline.slurm import status_command

# Set these if your site needs them.
default-resources:
  # slurm_account: my-project
  # slurm_partition: batch
  # qos: long
  # Setting `mpi` stops the plugin from wrapping jobs in `srun`. We need that because it removes `SLURM_CONF` from
  # `srun`'s environment. The value 0 asks for no MPI.
  mpi: 0

executor: slurm
jobs: 100
local-cores: 2
retries: 2 # perfcast's rules double their memory and time at each
keep-going: true
latency-wait: 60
# Keep this line. It applies perfcast's fixes to the plugin, without which some jobs are waited for for ever.
slurm-status-command: ?status_command()
slurm-init-seconds-before-status-checks: 10
slurm-pass-command-as-script: true # so that no extra shell expands a $ in the folder's name
slurm-logdir: logs/slurm
