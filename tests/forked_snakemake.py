"""Snakemake in a fork of a process that has imported it already, which saves about half the time of a dry run.

perfcast itself is imported anew each time, from where the run's PYTHONPATH says, so this module must not import it.
"""

import multiprocessing
import os
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["snakemake.cli", "snakemake.report.html_reporter", "smart_open", "pyarrow.parquet"])


def _main(arguments, folder, env, log):
    from snakemake import cli

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    sys.argv = ["snakemake", *arguments]
    with Path(log).open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    cli.main()


def printed_by(arguments, folder, env):
    with NamedTemporaryFile("r") as log:
        process = _FORKS.Process(target=_main, args=([*map(str, arguments)], folder, dict(env), log.name))
        process.start()
        process.join()
        printed = log.read()
    assert process.exitcode == 0, printed[-4000:]
    return printed
