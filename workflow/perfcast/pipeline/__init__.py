"""What the Snakemake rules call on: the measurements that a config asks for, and how a job is run."""
