"""The shapes that a program calls, as the library logs them or as a user lists them."""

from pathlib import Path

import pandas as pd

from perfcast.errors import naming
from perfcast.gemm.shapes import MAX_DIMENSION
from perfcast.user_input import user_table

_LIMITS = {"m": (1, MAX_DIMENSION), "k": (1, MAX_DIMENSION), "n": (1, MAX_DIMENSION)}
_OPTIONAL = {"transpose_a": (0, 1), "transpose_b": (0, 1), "calls": (1, 2**62)}  # the least is the default


def read_calls(path: Path, precision: str) -> dict[tuple[int, ...], float]:
    """How often each m, k, n, transpose_a, transpose_b was called, the commonest first."""
    with naming(path.name):
        table, columns = user_table.read(path, _LIMITS), {}
        for name, (least, most) in (_LIMITS | _OPTIONAL).items():
            column = table[name] if name in table else pd.Series(least, table.index)
            values = user_table.numbers(column)
            user_table.refuse_first(
                ~(values >= least) | (values % 1 != 0), column, f"is not a whole number from {least}"
            )
            user_table.refuse_first((values > most) & (name not in _LIMITS), column, f"is above {most}")
            columns[name] = values.clip(upper=most).astype(int)  # a longer side is timed at the limit
        shapes = pd.DataFrame(columns)
        if "precision" in table:
            precisions = user_table.labels(table.precision).str.lower()
            user_table.refuse_first(
                ~precisions.isin(["float64", "float32"]), table.precision, "is not float64 or float32"
            )
            shapes = shapes[precisions == precision]
    calls = shapes.groupby(list(shapes.columns.drop("calls"))).calls.sum().sort_values(ascending=False, kind="stable")
    return {tuple(map(int, shape)): float(count) for shape, count in calls.items()}
