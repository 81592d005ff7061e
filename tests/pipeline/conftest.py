import fcntl
import os

import pytest

from study import Study


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Run once, by whichever of pytest's workers needs it first."""
    home = tmp_path_factory.getbasetemp()
    home = home.parent if "PYTEST_XDIST_WORKER" in os.environ else home
    study = Study(home / "my study")
    with (home / "printed.txt").open("a+") as printed:
        fcntl.flock(printed, fcntl.LOCK_EX)
        if not study.folder.exists():
            printed.write(Study.create(study.folder).snakemake().stdout)
        printed.seek(0)
        study.printed = printed.read()
    assert study.printed, "the study failed in another worker"
    return study
