"""Patterns for the files that each report may write, so that a clash with a user's file is found before any work."""

from itertools import product


def _page(*figures: str) -> tuple[str, ...]:
    return "report.html", *(f"figures/{name}" for name in figures)


def _paged(*names: str) -> list[str]:
    """Figures that go on over further pages."""
    return [f"{name}{page}.pdf" for name, page in product(names, ("", "-[1-9]", "-[1-9][0-9]", "-[1-9][0-9][0-9]"))]


def _selection(*prefixes: str) -> list[str]:
    parts = ("selection.csv", "algorithms.csv", "gains.pdf", "choices.pdf", "crossovers.pdf")
    return [f"{prefix}-{part}" for prefix, part in product(prefixes, parts)]


_MACHINES = ("machines.csv", "tools.csv")
_PREDICTABILITY = ("error-factors.csv", "likelihood-by-series.csv", "gain-by-series.csv", "learning-curves.pdf")
_FORECASTS = ("forecast-bands.pdf", "forecast-calibration.pdf", "forecast-horizons.csv")
# A machine's name may follow each.
_PAIR, _PORTFOLIO, _STUDY = "gemm-float[36][24]*", "portfolio-float[36][24]*", "study-*"
_RUNS = (
    *_MACHINES,
    "timing-noise.csv",
    "workloads.csv",
    *(f"{name}-transfer.csv" for name in (_PAIR, _PORTFOLIO, _STUDY)),
)

SELECT = _page(*_selection("selector"), *_MACHINES)
FORECAST = _page(*_paged("rates", "likelihoods"), *_PREDICTABILITY, *_FORECASTS)
MISS_TABLE = (
    *("miss_ratio.csv", "working_set.csv"),
    *_page("miss-ratio.pdf", "heat-map.pdf", "working-set.pdf", "cache-needed.csv", "miss-ratio.csv", *_MACHINES),
)
DIFFERENCE = _page("level-changes.csv", "hierarchies.csv", "function-changes-[A-Z]*.csv")
COMPARISON = _page("selectors.csv", "pairs.csv", "misses.csv", *_RUNS)
RESULTS_FOLDER = (
    "summary.txt",
    *_page(
        *(f"{_PAIR}-table-{number}.csv" for number in ("I", "II", "III", "IV", "V", "VI")),
        *(f"{_PAIR}-figure-[1-7].pdf", f"{_PAIR}-claims.csv"),
        *_selection(_PORTFOLIO, _STUDY),
        *_paged("cache-figure-[1-4]", "cache-miss-ratio", "cache-heat-map"),
        *("cache-needed.csv", "cache-claims.csv", "likelihood-by-group.csv", "group-differences.csv"),
        *("mixer-variants.csv", "mixer-lead.csv", "likelihood-by-stream.csv", "run-to-run.csv", "partitioning.csv"),
        *(*_paged("phases"), "phase-functions.csv", "surprise.csv", "traits.csv", "trait-correlations.csv"),
        *(*_PREDICTABILITY, *_FORECASTS, *_RUNS),
    ),
)
