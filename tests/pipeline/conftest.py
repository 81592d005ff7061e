import fcntl
import os

import pytest

from working_folder import WorkingFolder


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Run once, by whichever of pytest's workers needs it first."""
    home = tmp_path_factory.getbasetemp()
    home = home.parent if "PYTEST_XDIST_WORKER" in os.environ else home
    workdir = WorkingFolder(home / "my study")
    with (home / "printed.txt").open("a+") as printed:
        fcntl.flock(printed, fcntl.LOCK_EX)
        if not workdir.folder.exists():
            printed.write(WorkingFolder.create(workdir.folder).snakemake().stdout)
        printed.seek(0)
        workdir.printed = printed.read()
    assert workdir.printed, "the study failed in another worker"
    return workdir
