"""perfcast from a wheel or a git URL, outside the checkout; and Snakemake's own tools."""

import asyncio
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from perfcast.layout import ROOT
from perfcast.pipeline.manifest import verify
from perfcast.tables import read_facts
from working_folder import CONFIG, WorkingFolder

SMALL = {
    "gemm": CONFIG["gemm"] | {"precisions": ["float64"]},
    "cache": CONFIG["cache"]
    | {"partition": None, "mixer_variants": [], "forecast": {"models": ["delta", "lstm"], "lstm": {"steps": 5}}},
}
SMALL["cache"]["workloads"] = [
    {"name": "perl", "group": "C", "input": "corpus", "scale": 0.01, "command": "perl index.pl corpus.txt"}
]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files that git would have if all were committed."""
    folder = tmp_path_factory.mktemp("repository")

    def ignored(parent, names):
        at_top = ["results", "logs"] * (parent == str(ROOT))
        return shutil.ignore_patterns(".*", "__pycache__", *at_top)(parent, names)

    shutil.copytree(ROOT, folder, symlinks=True, ignore=ignored, dirs_exist_ok=True)
    shutil.copy(ROOT / ".gitignore", folder)  # which decides what a wheel leaves out
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=all"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, repository], check=True)
    return next(folder.iterdir())


@pytest.mark.downloads
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_runs_the_whole_pipeline(source, repository, request, tmp_path):
    scripts = tmp_path / "env/bin"
    others = [folder for folder in os.environ["PATH"].split(":") if folder != sysconfig.get_path("scripts")]
    workdir = WorkingFolder(tmp_path, {"PATH": ":".join([str(scripts), *others]), "PYTHONPATH": ""})
    workdir.run(sys.executable, "-m", "venv", "env")
    workdir.run(
        scripts / "pip",
        "install",
        "--no-compile",
        request.getfixturevalue("wheel") if source == "wheel" else f"git+{repository.as_uri()}",
    )
    workdir.run("perfcast", "init", "study")
    workdir = WorkingFolder(tmp_path / "study", workdir.env).fill(SMALL)
    workdir.run("snakemake")
    assert verify(workdir.results) > 50
    assert str(tmp_path / "env").encode() in (workdir.results / "gemm/local/libperfcast_gemm.so").read_bytes()
    assert (workdir.folder / "slurm/config.yaml").exists()
    shutil.rmtree(tmp_path / "env")


@pytest.mark.downloads
def test_the_wheel_has_every_file_that_a_run_reads(wheel, repository):
    names = set(zipfile.ZipFile(wheel).namelist())
    for folder in ("workflow", "kernels", "envs", "profiles", "examples"):
        for path in (file.relative_to(repository) for file in (repository / folder).rglob("*") if file.is_file()):
            assert {f"perfcast/share/{path}", str(path).removeprefix("workflow/")} & names, path


@pytest.mark.downloads
def test_the_rules_environment_builds_and_runs_them(tmp_path):
    import rattler

    async def install_conda():
        records = await rattler.solve(["conda-forge"], ["conda"], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, tmp_path / "conda", show_progress=False)

    asyncio.run(install_conda())
    workdir = WorkingFolder.create(tmp_path / "study", SMALL)
    workdir.env |= {"PATH": f"{os.environ['PATH']}:{tmp_path}/conda/bin", "CONDA_CHANNELS": "conda-forge"}
    workdir.snakemake("--sdm", "conda")
    assert verify(workdir.results) > 50
    assert read_facts(workdir.results / "cache/misses/perl.parquet")["valgrind"] == "valgrind-3.27.1"
    assert "14.3.0" in read_facts(workdir.results / "gemm/local/timings.parquet")["compiler"]
    assert workdir.pending()["trace"] == 1  # which was of another Perl than the one on PATH
    shutil.rmtree(tmp_path / "conda")
    shutil.rmtree(workdir.folder / ".snakemake")


def test_lint_is_clean(finished):
    assert "in a good condition" in finished.snakemake("--lint").stdout


def test_snakemakes_report(finished, tmp_path):
    finished.snakemake("--report", tmp_path / "report.zip")
    names = [name.rpartition("/")[2] for name in zipfile.ZipFile(tmp_path / "report.zip").namelist()]
    assert {"report.html", "gemm-float64-figure-1.pdf", "workloads.csv"} <= set(names)
