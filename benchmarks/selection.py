"""perfcast select on public scenarios, at scale, and with adaptive measurement.

python benchmarks/selection.py aslib FOLDER_OF_SCENARIOS [SEEDS] | scale | limits | adaptive PORTFOLIO_TIMINGS.parquet
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from perfcast.measuring.adaptive import adaptive
from perfcast.measuring.journal import Journal
from perfcast.measuring.settings import Instance, Sampler
from perfcast.measuring.trials import Subject
from perfcast.selection.evaluation import evaluate
from perfcast.selection.problem import Problem
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sources import read_problem
from perfcast.selection.timing_table import to_problem
from perfcast.selection.validation import cross_validate
from perfcast.system import machine
from perfcast.tables import read_facts
from timed import PERFCAST, show, timed

_NOT_FEATURES = ["algorithm", "trial", "seconds", "split", "process"]
_WITH_PEAK = """
import sys, perfcast.cli
perfcast.cli.main()
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], file=sys.stderr)
"""


def _asf_fold(problem: Problem, fold: int) -> list[int]:
    """Its default: a random forest for each pair, weighted by the difference in PAR10."""
    from asf.selectors import PairwiseClassifier

    train, seconds = problem.folds != fold, pd.DataFrame(problem.seconds(), columns=problem.algorithms)
    features = problem.features.fillna(problem.features[train].median()).fillna(0)
    selector = PairwiseClassifier()
    selector.fit(features[train], seconds[train])
    return [problem.algorithms.index(schedule[0][0]) for schedule in selector.predict(features[~train]).values()]


def _gap_closed(problem: Problem, seconds: float) -> float:
    """As published, the single best is the one that is best on the whole scenario."""
    single, oracle = problem.seconds().mean(axis=0).min(), problem.seconds().min(axis=1).mean()
    return (single - seconds) / (single - oracle)


def aslib(folder: Path, scenarios: str, seeds: str = "5") -> None:
    rows = []
    for scenario in sorted(Path(scenarios).iterdir()):
        problem, ours, seconds = read_problem(scenario), [], []
        for seed in range(int(seeds)):
            seconds.append(timed([PERFCAST, "select", scenario, "-o", folder, "--seed", seed]).seconds)
            ours.append(
                _gap_closed(problem, json.loads((folder / "metrics.json").read_text())["mean_seconds"]["selector"])
            )
        assert problem.folds is not None
        start, folds = time.perf_counter(), np.unique(problem.folds)
        chosen = np.concatenate(Parallel(machine.usable_cpus())(delayed(_asf_fold)(problem, fold) for fold in folds))
        theirs = problem.seconds()[np.argsort(problem.folds, kind="stable"), chosen].mean()
        times = np.median(seconds), time.perf_counter() - start
        rows.append((scenario.name, ours[0], np.mean(ours), _gap_closed(problem, theirs), *times))
    columns = ["Scenario", "Gap closed, seed 0", f"Mean of {seeds} seeds", "asf's", "Seconds", "asf's seconds"]
    table = pd.DataFrame(rows, columns=columns)
    table.loc[len(table)] = {"Scenario": "mean", **table.mean(numeric_only=True)}
    show("ASlib, on each scenario's own folds. Targets: a mean of 0.70, each within 120 s", table)


def _write_timings(path: Path, rng: np.random.Generator, instances: int, algorithms: int) -> None:
    features = pd.DataFrame(rng.random((instances, 8)), columns=[*"abcdefgh"])
    noise = rng.normal(0, 0.1, (instances, algorithms))
    seconds = np.exp(np.sin(features.to_numpy() @ rng.normal(size=(8, algorithms))) + noise)
    table = features.join(pd.DataFrame(seconds).add_prefix("algorithm "))
    table.melt([*features], var_name="algorithm", value_name="seconds").to_csv(path, index=False)


def limits(folder: Path) -> None:
    rng, count = np.random.default_rng(0), 10**7
    for algorithms in (32, 100):
        _write_timings(folder / f"{algorithms} algorithms.csv", rng, 300, algorithms)
    instances, algorithm = (
        rng.integers(10, 10**5, (2000, 2))[rng.integers(2000, size=count)],
        rng.integers(4, size=count),
    )
    table = pd.DataFrame(instances, columns=["n", "k"]).assign(algorithm=np.array(["mkl", "blis", "a", "b"])[algorithm])
    table["seconds"] = (table.n ** (1 + algorithm / 20) / (1 + algorithm) * rng.lognormal(-9, 0.1, count)).round(5)
    table.to_csv(folder / "ten million rows.csv", index=False)
    table.to_parquet(folder / "ten million rows.parquet")
    rows = []
    for path in sorted(folder.iterdir()):
        run = timed([sys.executable, "-c", _WITH_PEAK, "select", path, "-o", folder / "out"])
        rows.append((path.name, run.seconds, int(run.messages.split()[-1]) / 2**20))
    title = "Targets: 100 algorithms on 300 instances in 30 s, and a CSV in about the memory of Parquet"
    show(title, pd.DataFrame(rows, columns=["Table", "perfcast select, s", "Peak memory, GB"]))


def scale(folder: Path) -> None:
    rng, rows = np.random.default_rng(0), []
    for count in (2000, 20_000):
        _write_timings(folder / "timings.csv", rng, count, 10)
        run = timed([PERFCAST, "select", folder / "timings.csv", "-o", folder / f"{count}"])
        selector, times = Selector.load(folder / f"{count}"), []
        for asked in (1, 10**6):
            instances, start = pd.DataFrame(rng.random((asked, 8)), columns=selector.features), time.perf_counter()
            selector.predict(instances)
            times.append(time.perf_counter() - start)
        rows.append((count, run.seconds, 1e3 * times[0], times[1]))
    columns = ["Instances", "perfcast select, s", "One prediction, ms", "A million, s"]
    show("Ten algorithms, cross-validated. Targets: 60 s and 600 s", pd.DataFrame(rows, columns=columns))


class Replay(Subject):
    """Answers from a recorded table. Its clock charges each trial a share of what its instance took, by run time."""

    def __init__(self, trials: pd.DataFrame, spent: list[float], least_seconds: float) -> None:
        self.algorithms, self._now = list(trials.algorithm.unique()), 0.0
        self._recorded, self.instances = {}, []
        features = list(trials.columns.drop(_NOT_FEATURES))
        for (values, runs), seconds in zip(trials.groupby(features, sort=False), spent, strict=False):
            cost = runs.seconds + runs.seconds.clip(lower=least_seconds)  # a trial warms up, and then runs
            overhead = max(seconds - cost.sum(), 0)
            # Half of the rest is charged whatever is run, as making the matrices is.
            runs = runs.assign(cost=cost + overhead / 2 / len(runs))
            self._recorded[values] = (
                overhead / 2,
                {name: [*zip(rows.seconds, rows.cost, strict=True)] for name, rows in runs.groupby("algorithm")},
            )
            self.instances.append(dict(zip(features, values, strict=True)))

    def prepare(self, instance: Instance) -> None:
        overhead, trials = self._recorded[tuple(instance.values())]
        self._trials, self._now = {name: iter(recorded) for name, recorded in trials.items()}, self._now + overhead

    def trial(self, algorithm: str) -> float:
        seconds, cost = next(self._trials[algorithm])
        self._now += cost
        return seconds

    def clock(self) -> float:
        return self._now


def _loss(table: pd.DataFrame) -> float:
    problem = to_problem(table.reset_index(drop=True))
    validation = cross_validate(problem, SelectorSettings(), 0, distils=False)
    return 100 * evaluate(validation.held_out, validation.chosen, 0)["loss_under_oracle"]["value"]


def adaptive_replay(_folder: Path, timings: str) -> None:
    table, facts = pd.read_parquet(timings), read_facts(timings)
    train, test = table[table.split == "train"], table[table.split == "test"]
    replay = Replay(train, facts["spent"], facts["protocol"]["min_seconds"])
    whole = sum(facts["spent"][: len(replay.instances)])
    rows = [("exhaustive", whole, len(replay.instances), _loss(table))]
    rows.append(
        (
            "exhaustive on a tenth of the shapes",
            whole / 10,
            len(replay.instances) // 10,
            _loss(pd.concat([train[: len(train) // 10], test])),
        )
    )
    for seed in range(3):
        journal, order = Journal(None), np.random.default_rng(seed).permutation(len(replay.instances))
        adaptive(replay, [replay.instances[row] for row in order], Sampler(budget_seconds=whole / 10), seed, journal)
        measured = journal.table().assign(split="train", process=0)
        rows.append((f"adaptive, seed {seed}", whole / 10, len(journal.entries), _loss(pd.concat([measured, test]))))
    columns = ["Training data", "Seconds", "Shapes", "Loss under the best, %"]
    show(
        "Adaptive measurement, its own thinking included. Target: within 0.5 points",
        pd.DataFrame(rows, columns=columns),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"aslib": aslib, "scale": scale, "limits": limits, "adaptive": adaptive_replay}[sys.argv[1]](
            Path(scratch), *sys.argv[2:]
        )  # type: ignore[operator]
