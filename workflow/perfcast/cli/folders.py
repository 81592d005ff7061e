"""perfcast setup, init and verify."""

import argparse
from typing import Any

from perfcast.cli.parser import command
lazy from perfcast.pipeline.manifest import verify
lazy from perfcast.pipeline.study_folder import init
lazy from perfcast.toolchain.install import install_missing


def register(commands: Any) -> None:
    command(commands, "setup", _setup, "")
    add = command(commands, "init", _init, "work && cd work && snakemake").add_argument
    add("folder", metavar="DIR")
    add("--from", dest="results", metavar="RESULTS_DIR", help="rebuild models and report from this run's measurements")
    command(commands, "verify", _verify, "results/default").add_argument("folder", metavar="RESULTS_DIR")


def _setup(_options: argparse.Namespace) -> None:
    """Install the programs that PATH lacks, from conda-forge into this Python environment."""
    install_missing()
    print("Every program that the default config needs is there.")


def _init(options: argparse.Namespace) -> None:
    """Make a working folder, in which plain `snakemake` runs the workflow."""
    install_missing()
    init(options.folder, options.results)
    print(f"Edit {options.folder}/config.yaml, then run snakemake in that folder.")


def _verify(options: argparse.Namespace) -> None:
    """Check a results folder against its manifest."""
    print(f"All {verify(options.folder)} files match the manifest.")
