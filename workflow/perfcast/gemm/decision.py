"""Distil the portfolio's selectors into small trees that the library can walk in a few nanoseconds.

One tree chooses among the algorithms that the library can run itself. For a program whose own BLAS is one that was
timed, another tree may also choose that.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perfcast.gemm.libraries import FALLBACK, FALLBACKS, Algorithm, is_usable, most_threads
from perfcast.gemm.portfolio import FEATURES
from perfcast.output.files import write_json
from perfcast.selection import rule_tree
from perfcast.selection.distilling import distil
from perfcast.selection.encoding import Term
from perfcast.selection.problem import Problem, regrets
from perfcast.selection.selector import Selector
from perfcast.selection.sources import read_problem
from perfcast.tables import read_facts

_SAMPLES = 40_000
# Nobody reads these trees, so they may be larger and closer to the selector than an exported one.
_TOLERANCE, _MOST_LEAVES = 0.001, 400
# In the order of kernels/library/dispatch.c. Products let the trees follow a shape beyond their range.
_INPUTS = [*(Term((name,)) for name in FEATURES), *(Term(tuple(sizes)) for sizes in ("mk", "mn", "kn", "mkn"))]
# A loop over one product doesn't show all that an algorithm costs a program. The private OpenBLAS takes milliseconds
# to load, and the fallback may be an older build than the one that was timed. So each must be this much faster.
_HANDICAPS = {"openblas": 0.08, FALLBACK: 0.04}
# In multiplications. Below the first, threads cost more than they save once the library has checked that it may use
# them. Below the second, the caller often works alone on a program's fresh operands, and CARMA's cuts only slow it.
_LEAST_SHARED_WORK, _LEAST_CARMA_WORK = 1e5, 1e6

# A stored tree is an algorithm's name, or [input, threshold, tree if at most the threshold, tree if above].
StoredTree = str | list[Any]


def _stored(tree: rule_tree.Tree, names: pd.Index) -> StoredTree:
    if not isinstance(tree, rule_tree.Branch):
        return names[tree]
    assert isinstance(tree.question, rule_tree.Comparison)
    assert tree.question.relation == "<="  # as no value is unknown
    threshold = float(np.float32(tree.question.limit))
    return [_INPUTS.index(tree.question.term), threshold, _stored(tree.yes, names), _stored(tree.no, names)]


def _sample(trained_on: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The training shapes, shapes near them, and a log-uniform spread over their range."""
    rng, sizes = np.random.default_rng(seed), ["m", "k", "n"]
    near = trained_on.sample(_SAMPLES // 4, replace=True, random_state=rng)
    near[sizes] = np.ceil(near[sizes] * 2 ** rng.uniform(-0.3, 0.3, (len(near), 3)))
    low, high = np.log(trained_on[sizes].min().min()), np.log(trained_on[sizes].max().max())
    spread = pd.DataFrame(np.exp(rng.uniform(low, high, (_SAMPLES - len(near), 3))).round(), columns=sizes)
    spread[["transpose_a", "transpose_b"]] = rng.integers(2, size=(len(spread), 2))
    return pd.concat([trained_on, near, spread])


def _distil(shapes: pd.DataFrame, losses: pd.DataFrame) -> rule_tree.Tree:
    return distil(shapes, losses.to_numpy(), _INPUTS, {}, _TOLERANCE, _MOST_LEAVES)[0]


def _regret_per_score(selector: Selector, problem: Problem) -> float:
    """About the share of its speed that an algorithm loses for each unit of score, whatever the selector's model."""
    scores, regret = selector.scores(problem.features), regrets(problem.seconds(), "relative")
    return float(np.sqrt(np.nanvar(regret, axis=1).mean() / (scores.var(axis=1).mean() or 1))) or 1.0


def _handicap(algorithm: Algorithm, work: np.ndarray) -> np.ndarray:
    """The share of its speed that an algorithm is taken to lose in a program, on products of this much work."""
    least_work = 0 if algorithm.threads == 1 else _LEAST_CARMA_WORK if algorithm.depth else _LEAST_SHARED_WORK
    return np.where(work < least_work, 1, _HANDICAPS.get(algorithm.library, 0))


def _compile_one(timings: Path, model: Path, seed: int) -> dict[str, Any]:
    selector, problem, facts = Selector.load(model), read_problem(timings), read_facts(timings)
    set_up = facts["set_up"]
    algorithms = {name: Algorithm(**fields) for name, fields in set_up["algorithms"].items()}
    # Timings from before the tiled kernel may have nothing usable. The library then says that it isn't tuned.
    usable = [name for name, algorithm in algorithms.items() if is_usable(algorithm)] or list(algorithms)

    training, test = (problem.take(np.flatnonzero(problem.folds == fold)) for fold in (-1, 0))
    unit = _regret_per_score(selector, training)

    def scores(shapes: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(unit * selector.scores(shapes), columns=selector.algorithms)

    def in_programs(scored: pd.DataFrame, shapes: pd.DataFrame) -> pd.DataFrame:
        work = _INPUTS[-1].values(shapes)
        return pd.DataFrame({name: scored[name] + _handicap(algorithms[name], work) for name in usable})

    shapes = _sample(training.features[list(FEATURES)], seed)
    sampled = scores(shapes)
    ours = in_programs(sampled, shapes)
    all_threads = most_threads(algorithms.values())
    as_called = {
        algorithm.library: sampled[name] + _HANDICAPS[FALLBACK]
        for name, algorithm in algorithms.items()
        if algorithm.library in FALLBACKS and algorithm == (algorithm.library, all_threads[algorithm.library], 0)
    }
    tree = _distil(shapes, ours)
    beside = {blas: _distil(shapes, ours.assign(**{FALLBACK: its})) for blas, its in as_called.items()}

    log_seconds, tested = np.log(test.runs).mean(axis=0), scores(test.features)

    def mean_log(choices: Any) -> float:
        return log_seconds[np.arange(len(log_seconds)), pd.Index(test.algorithms).get_indexer(choices)].mean()

    compiled = mean_log(ours.columns[rule_tree.choices(tree, test.features)])
    modelled = mean_log(in_programs(tested, test.features).idxmin(axis=1))
    return {
        "algorithms": {name: algorithms[name]._asdict() for name in usable},
        "openblas": set_up["libraries"].get("openblas", ""),
        "tiled": set_up.get("tiled_instructions", ""),
        "tree": _stored(tree, ours.columns),
        "beside": {blas: _stored(each, pd.Index([*usable, FALLBACK])) for blas, each in beside.items()},
        "loss_to_model": 1 - float(np.exp(modelled - compiled)),
        "loss_to_model_with_every_algorithm": 1 - float(np.exp(mean_log(tested.idxmin(axis=1)) - compiled)),
        "machine": {key: facts["machine"][key] for key in ("cpu", "cpu_fields")},
    }


def compile_decision(
    precisions: list[str], timings: list[Path], selectors: list[Path], seed: int, output: Path
) -> None:
    """From each precision's timings and selector."""
    portfolios = zip(precisions, timings, selectors, strict=True)
    write_json(output, {precision: _compile_one(table, selector, seed) for precision, table, selector in portfolios})
