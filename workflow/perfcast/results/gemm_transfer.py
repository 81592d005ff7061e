"""What one machine's GEMM selectors lose on another."""

import pandas as pd

from perfcast.gemm.libraries import Algorithm, roles
from perfcast.gemm.paper import statistics
from perfcast.results import selector_transfer
from perfcast.results.paths import GemmResults, TimingResults
from perfcast.selection.evaluation import Estimate
from perfcast.selection.svm import Svm
from perfcast.tables import read_facts


def pair_loss(trained: GemmResults, tested: GemmResults, precision: str) -> float | None:
    """The weighted SVM's loss under the best."""
    wanted = [("precision", "==", precision), ("split", "==", "test")]
    test = pd.read_parquet(tested.paper / "shapes.parquet", filters=wanted)
    model = Svm.load(trained.paper / f"{precision}-weighted.libsvm")
    return statistics(test, model.predict(test[["m", "k", "n"]].to_numpy()))["loss_under_best"]


def _roles(folder: TimingResults) -> dict[str, Algorithm]:
    stored = read_facts(folder.table("timings"))["set_up"]["algorithms"]
    return roles({name: Algorithm(**fields) for name, fields in stored.items()})


def portfolio_loss(trained: TimingResults, tested: TimingResults) -> Estimate:
    name_there = {its_role: name for name, its_role in _roles(tested).items()}
    counterparts = {name: name_there[its_role] for name, its_role in _roles(trained).items() if its_role in name_there}
    return selector_transfer.loss(trained, tested, counterparts)
