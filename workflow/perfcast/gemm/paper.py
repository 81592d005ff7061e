"""Train the paper's weighted and unweighted selectors, and compute what its tables and figures show."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perfcast.gemm.evidence import evidence
from perfcast.gemm.paper_statistics import FEATURES, advantage, peak_gflops, statistics, variation
from perfcast.gemm.shapes import on_plane
from perfcast.gemm.svm_settings import SvmSettings
from perfcast.output.files import write_json
from perfcast.output.folders import Contents, whole_folder
from perfcast.selection.svm import Svm
from perfcast.tables import read_facts, write_table

_PERCENTS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 40, 50, 60, 70, 80, 90, 100)
_BOUNDARY_STEPS = 60


def fit(train: pd.DataFrame, features: list[str], settings: SvmSettings, span: int, weighted: bool = True) -> Svm:
    weights = settings.weight * advantage(train).to_numpy() if weighted else np.ones(len(train))
    carma_wins = (train.carma > train.blas).to_numpy()
    return Svm.fit(train[features].to_numpy(), carma_wins, weights, settings.gamma_for(span), settings.cost)


def _convergence(
    train: pd.DataFrame, test: pd.DataFrame, settings: SvmSettings, span: int, seed: int
) -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(seed)
    for size in sorted({max(1, round(len(train) * percent / 100)) for percent in _PERCENTS}):
        for repeat in range(settings.convergence_repeats if size < len(train) else 1):
            model = fit(train.sample(size, random_state=rng).sort_index(), FEATURES, settings, span)
            accuracy = statistics(test, model.predict(test[FEATURES].to_numpy()))["accuracy"]
            yield {"training_shapes": size, "repeat": repeat, "accuracy": accuracy}


def _plane(shapes: pd.DataFrame, free: str, settings: SvmSettings, span: int) -> pd.DataFrame:
    """A plane's shapes and a fine grid over it, split "boundary", with a 2-D selector's margin for CARMA."""
    features = [free, "n" if free == "m" else "m"]
    model = fit(shapes[shapes.split == "train"], features, settings, span)
    sizes = np.unique(np.linspace(shapes[free].min(), shapes[free].max(), _BOUNDARY_STEPS).round().astype(int))
    grid = pd.DataFrame([on_plane(free, along, across) for along in sizes for across in sizes], columns=FEATURES)
    points = pd.concat([shapes, grid.assign(precision=shapes.precision.iloc[0], plane=free, split="boundary")])
    return points.assign(margin=model.margins(points[features].to_numpy()))


def evaluate(timings: Path, planes: Path, settings: SvmSettings, seed: int, paper: Path, predictions: Path) -> None:
    """Write models, metrics and the figures' tables in `paper`, and the test shapes' choices to `predictions`."""
    trials, facts = pd.read_parquet(timings), read_facts(timings)
    blas = next(name for name in facts["set_up"]["algorithms"] if name != "carma")
    shapes = peak_gflops(trials)
    span = int(shapes.m.max() - shapes.m.min())
    metrics: dict[str, dict[str, Any]] = {}
    chosen, convergence = [], []
    with whole_folder(paper, Contents("paper")) as folder:
        for precision, in_precision in shapes.groupby("precision"):
            train, test = in_precision[in_precision.split == "train"], in_precision[in_precision.split == "test"]
            its_trials = trials[trials.precision == precision]
            metrics[precision] = {
                "training_shapes": len(train),
                "test_shapes": len(test),
                "gamma": settings.gamma_for(span),
                "variation": variation(its_trials),
            }
            choices = test[[*FEATURES, "precision"]]
            for kind, column in (("weighted", "chosen"), ("unweighted", "chosen_unweighted")):
                path = folder / f"{precision}-{kind}.libsvm"
                path.write_text(fit(train, FEATURES, settings, span, kind == "weighted").text)
                chose_carma = Svm.load(path).predict(test[FEATURES].to_numpy())
                metrics[precision][kind] = statistics(test, chose_carma)
                choices = choices.assign(**{column: np.where(chose_carma, "carma", blas)})
            chosen.append(choices)
            curve = [{"precision": precision, **row} for row in _convergence(train, test, settings, span, seed)]
            convergence += curve
            metrics[precision]["evidence"] = evidence(its_trials, choices, pd.DataFrame(curve))
        on_planes = peak_gflops(pd.read_parquet(planes)).groupby(["precision", "plane"])
        write_table(
            folder / "planes.parquet", pd.concat(_plane(plane, free, settings, span) for (_, free), plane in on_planes)
        )
        write_table(folder / "shapes.parquet", shapes)
        write_table(folder / "convergence.parquet", pd.DataFrame(convergence))
        write_json(folder / "metrics.json", {"blas": blas, "precisions": metrics})
    write_table(predictions, pd.concat(chosen))
