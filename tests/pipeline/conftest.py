import pytest

from study import Study


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    study = Study.create(tmp_path_factory.mktemp("finished") / "my study")
    study.printed = study.snakemake().stdout
    return study
