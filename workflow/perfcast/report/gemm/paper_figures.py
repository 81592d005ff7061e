"""Figures 1 to 7 of Spillinger et al. `blas` is the name of the library that CARMA is set against."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from perfcast.report.page.palette import BLUE, GREEN, GREY, ORANGE, VERMILION
from perfcast.report.page.style import panels

_VIEWS = (-55, 125)  # the cube from opposite sides


def _cubes() -> tuple[Figure, list[Any]]:
    figure, axes = panels(2, 2, 3.8, subplot_kw={"projection": "3d"})
    for cube, azimuth in zip(axes, _VIEWS, strict=True):
        cube.view_init(20, azimuth)
        cube.set(xlabel="m (rows of A)", ylabel="k (columns of A)", zlabel="n (columns of B)")
        cube.patch.set_alpha(0)  # else it hides its neighbour's label
        cube.set_box_aspect(None, zoom=0.88)
    return figure, axes


def _two_kinds(shapes: pd.DataFrame, is_first: pd.Series, labels: tuple[str, str], colours: tuple[str, str]) -> Figure:
    figure, axes = _cubes()
    for cube in axes:
        for rows, name, colour, marker in zip(
            (shapes[is_first], shapes[~is_first]), labels, colours, "o^", strict=True
        ):
            cube.scatter(rows.m, rows.k, rows.n, c=colour, marker=marker, s=14, label=f"{name} ({len(rows)})")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def winners(train: pd.DataFrame, blas: str) -> Figure:
    return _two_kinds(train, train.blas >= train.carma, (f"{blas} is faster", "CARMA is faster"), (GREEN, VERMILION))


def advantage(train: pd.DataFrame, blas: str) -> Figure:
    figure, axes = _cubes()
    lead = (
        100
        * np.sign(train.carma - train.blas)
        * (train[["carma", "blas"]].max(axis=1) / train[["carma", "blas"]].min(axis=1) - 1)
    )
    norm = CenteredNorm(halfrange=max(lead.abs().quantile(0.97), 1e-3))
    for cube in axes:
        dots = cube.scatter(
            train.m,
            train.k,
            train.n,
            c=lead,
            cmap="RdBu_r",
            norm=norm,
            s=22,
            edgecolors="#bbbbbb",
            linewidths=0.3,
            depthshade=False,
        )
    figure.colorbar(dots, ax=axes, shrink=0.7, extend="both", label=f"lead of {blas} (below 0) or CARMA (above 0), %")
    return figure


def _histogram(percents: pd.Series, quantity: str, shapes: str) -> Figure:
    figure, (axes,) = panels(1, 1, 2.2)
    axes.hist(percents, bins=40, range=(min(percents.min(), 99), max(percents.max(), 100.001)), color=BLUE)
    axes.axvline(100, color=GREY, linestyle=":")
    axes.set(xlabel=quantity, ylabel=f"{shapes} shapes")
    return figure


def relative_speed(train: pd.DataFrame, blas: str) -> Figure:
    return _histogram(100 * train.carma / train.blas, f"CARMA's Gflop/s as a share of {blas}'s, %", "training")


def share_of_best(test: pd.DataFrame) -> Figure:
    share = 100 * test.selected / np.maximum(test.carma, test.blas)
    return _histogram(share, "the selected algorithm's Gflop/s as a share of the faster one's, %", "test")


def outcomes(test: pd.DataFrame) -> Figure:
    correct = test.selected == np.maximum(test.carma, test.blas)
    return _two_kinds(test, correct, ("correct", "incorrect"), (BLUE, ORANGE))


def convergence(points: pd.DataFrame) -> Figure:
    figure, (axes,) = panels(1, 1, 2.4)
    accuracy = (100 * points.accuracy).groupby(points.training_shapes)
    axes.fill_between(
        accuracy.mean().index,
        accuracy.quantile(0.1),
        accuracy.quantile(0.9),
        alpha=0.2,
        label="10th to 90th percentile",
    )
    axes.plot(accuracy.mean(), marker="o", markersize=3, label="mean of random subsets")
    axes.set(xlabel="training shapes", ylabel="accuracy on test shapes, %")
    axes.legend()
    return figure


def planes(points: pd.DataFrame, blas: str) -> Figure:
    figure, axes = panels(6, 3, 2.9)
    for column, (free, plane) in enumerate(points.groupby("plane")):
        tied = [name for name in "mkn" if name != free]
        margins = plane[plane.split == "boundary"].pivot(index=tied[0], columns=free, values="margin")
        carma_wins = plane.carma > plane.blas
        kinds = {
            "train": ((~carma_wins, f"{blas} is faster", GREEN), (carma_wins, "CARMA is faster", VERMILION)),
            "test": (
                ((plane.margin >= 0) == carma_wins, "correct", BLUE),
                ((plane.margin >= 0) != carma_wins, "incorrect", ORANGE),
            ),
        }
        for panel, (split, pair) in zip(axes[column::3], kinds.items(), strict=True):
            panel.contourf(
                margins.columns, margins.index, margins, [-1e9, 0, 1e9], colors=[GREEN, VERMILION], alpha=0.12
            )
            for (which, name, colour), marker in zip(pair, "o^", strict=True):
                rows = plane[which & (plane.split == split)]
                panel.scatter(rows[free], rows[tied[0]], c=colour, marker=marker, s=18, label=name, clip_on=False)
            panel.set(xlabel=f"{free} (elements)", ylabel=f"{' = '.join(tied)} (elements)", title=f"{split} shapes")
    handles = [handle for panel in axes[::3] for handle in panel.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside upper center", ncols=4)
    return figure
