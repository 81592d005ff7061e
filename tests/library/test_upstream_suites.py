"""NumPy's, SciPy's and scikit-learn's own tests pass with the library preloaded."""

import sys

import pandas as pd
import pytest

pytestmark = pytest.mark.downloads
SUITES = {
    "numpy": ["numpy.linalg"],
    "scipy": ["scipy.linalg"],
    "scikit-learn": ["sklearn.cluster.tests.test_k_means", "sklearn.decomposition.tests.test_nmf"],
}


@pytest.fixture(scope="module")
def hypothesis(unaided, tmp_path_factory):
    """NumPy's conftest.py imports it. Returns the folder that it is installed in."""
    folder = tmp_path_factory.mktemp("hypothesis")
    unaided(sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, "hypothesis==6.140.2", timeout=600)
    return folder


@pytest.mark.parametrize("project", SUITES)
def test_their_tests_pass(preloaded, hypothesis, tmp_path, project):
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    options = ["-c", "pytest.ini", "-q", "-p", "no:cacheprovider", "-m", "not slow and not xslow"]
    command = [sys.executable, "-m", "pytest", *options, "--pyargs", *SUITES[project]]
    env = {"PYTHONPATH": str(hypothesis), "PERFCAST_GEMM_LOG": str(tmp_path / "calls.csv")}
    assert "not tuned" not in preloaded(*command, cwd=tmp_path, timeout=3600, **env).stderr
    calls = pd.read_csv(tmp_path / "calls.csv")
    assert set(calls.precision) == {"float32", "float64"}
    assert calls.calls.sum() > 100
