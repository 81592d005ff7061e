import pytest
import yaml
from snakemake.utils import update_config

from perfcast.errors import PerfcastError
from perfcast.layout import ROOT
from perfcast.results.config import Config
from perfcast.results.redaction import redacted, shareable


def config_with(changes):
    values = yaml.safe_load((ROOT / "config.yaml").read_text())
    update_config(values, yaml.safe_load(changes) or {})
    return Config.parse(values)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("sed: 1", "sed: unknown key"),
        ("gemm: {svm: {costs: 1}}", "gemm.svm.costs: unknown key"),
        ("gemm: {svm: {cost: -1}}", r"gemm.svm.cost: .*greater than 0 \(got -1\)"),
        ("gemm: {svm: {cost: .nan}}", "gemm.svm.cost"),
        ("gemm: {timing: {trials: yes}}", "gemm.timing.trials: must be a number"),
        ("gemm: {precisions: [half]}", "gemm.precisions.0"),
        ("gemm: {shapes: {smallest: 5000}}", r"gemm.shapes: smallest \(5000\) must be below"),
        ("run: ../elsewhere", "run: must be usable as a file name"),
        ("run: it's $mine", "run: must be letters, digits"),
        ("{machines: {a: }, gemm: {machine: b}}", "b is not under machines"),
        ("machines: {a: {numa: far}}", "machines.a.numa"),
        ("cache: {tracer: pin}", "cache.tracer"),
        ("cache: {cache_bytes: [1M]}", "series: no cache of 32768 bytes"),
        ("cache: {cache_bytes: [1M], series: {cache_bytes: 1K}}", "series: no cache of 1024 bytes"),
        ("cache: {series: {cache_bytes: 1K}, mixer_variants: [all_series]}", "all_series needs a cache of 1024 bytes"),
        ("cache: {series: {cache_bytes: 1K}, score_other_series: true}", "score_other_series needs a cache of 1024"),
        ("cache: {workloads: [{name: a, group: C}]}", "cache.workloads.0.command: Field required"),
        ("cache: {workloads: [{name: a, group: C, command: [sleep, 1.10]}]}", "cache.workloads.0.command.1"),
        ("cache: {workloads: [&a {name: a, group: C, command: ls}, *a]}", "2 are named a"),
        ("cache: {forecast: {models: [gpt]}}", "cache.forecast.models.0"),
        ("{gemm: null, cache: null}", "nothing to run"),
    ],
)
def test_bad_config_is_refused_by_name(changes, message):
    with pytest.raises(PerfcastError, match=message):
        config_with(changes)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.yaml")), ids=lambda path: path.name)
def test_examples_are_valid_and_have_folders_of_their_own(example):
    assert config_with(example.read_text()).run == example.stem


def test_the_paper_example_has_the_papers_numbers():
    config = config_with((ROOT / "examples/paper.yaml").read_text())
    assert [len(shapes) for shapes in config.gemm.shapes.cube(0).values()] == [1000, 1000]
    assert (config.gemm.timing.trials, config.gemm.timing.min_seconds) == (15, 0.2)
    lstm = config.cache.forecast.training("lstm", 1e6)
    assert (lstm.batch, lstm.learning_rate, lstm.unroll, config.cache.max_instructions) == (7, 1e-5, 200, None)


def test_the_users_keys_are_neither_checked_nor_shared():
    assert "hunter2" not in str(shareable(config_with("user: {token: hunter2, anything: [1, {a: b}]}")))


def test_what_is_shared_has_no_folders_or_secrets():
    command = "/home/ann/bin/tool -I/home/ann/include --in='/home/ann/my data/x.txt' src/a.c"
    workload = (
        f'{{name: a, group: C, command: "{command}", cwd: /home/ann, env: {{TOKEN: hunter2}}, stdin: /home/ann/in}}'
    )
    shared = shareable(config_with(f"cache: {{workloads: [{workload}]}}"))["cache"]["workloads"][0]
    assert shared["command"] == [".../tool", "-I.../include", "--in=.../x.txt", "src/a.c"]
    assert "ann" not in str(shared)
    assert "hunter2" not in str(shared)


@pytest.mark.parametrize("before", ["-isystem", "cc -I", "cat x|", "true&&", "echo `", "--sysroot="])
def test_a_folder_is_cut_wherever_its_path_starts(before):
    assert redacted(f"{before}/home/ann/x") == f"{before}.../x"


def test_a_shared_config_is_valid_and_shares_as_itself():
    algorithms = "{a: '/home/ann/{size}/run', b: 'true'}"
    parameters = "{size: {values: [/home/ann/x, /home/ann/y]}, env: {low: 1, high: 9}}"
    study = f"{{name: s, algorithms: {algorithms}, parameters: {parameters}, env: {{KEY: 'hunter2-{{env}}'}}}}"
    shared = shareable(config_with(f"studies: [{study}]"))
    assert not any(private in str(shared) for private in ("ann", "hunter2"))
    assert shareable(Config.parse(shared)) == shared
