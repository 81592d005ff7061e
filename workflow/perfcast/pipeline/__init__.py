"""What the Snakemake workflow runs: its config, its jobs, and the results folder that they fill."""
