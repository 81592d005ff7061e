"""PERFCAST_GEMM_LOG records the shapes that a program calls, in that file only."""

import pandas as pd

from perfcast.gemm.portfolio import Portfolio


def test_a_program_may_close_its_descriptors_and_change_folder(preloaded, program, tmp_path):
    source = """int main() {
        right(2, 2, 2);
        for (int file = 3; file < 100; file++) close(file);
        for (int i = 0; i < 10; i++) open("mine.txt", O_WRONLY | O_CREAT, 0600);
        REQUIRE(chdir("elsewhere") == 0);
        right(3, 3, 3);
    }"""
    (tmp_path / "elsewhere").mkdir()
    preloaded(program(source), cwd=tmp_path, PERFCAST_GEMM_LOG="calls.csv")
    assert (tmp_path / "mine.txt").read_text() == ""
    assert not any((tmp_path / "elsewhere").iterdir())
    assert pd.read_csv(tmp_path / "calls.csv").m.tolist() == [2, 3]


def test_a_log_becomes_the_training_distribution(python, tmp_path):
    script = "import numpy as np\nfor _ in range(64): np.ones((7, 3000)) @ np.ones((3000, 5))"
    python(script, PERFCAST_GEMM_LOG=str(tmp_path / "calls.csv"))
    assert pd.read_csv(tmp_path / "calls.csv").calls.sum() == 64
    instances = Portfolio(shape_log=tmp_path / "calls.csv", train=100).instances("float64", 0)
    train, test = (pd.DataFrame(instances[split]) for split in ("train", "test"))
    assert train.loc[0, ["m", "k", "n"]].tolist() == [5, 3000, 7]
    assert test.k.between(2100, 4300).mean() > 0.6
    assert train.merge(test).empty
