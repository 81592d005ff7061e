"""Scores of a study like examples/full.yaml's, with the differences that a test puts in."""

import numpy as np
import pandas as pd

WOBBLE = np.array([0.02, -0.01, 0.0, 0.01, -0.02])
JAVA = np.array([-1.5, -2.0, -2.5, -3.0, -3.5])
AS_PUBLISHED = {
    "C": [-2.0, -2.6, -3.2, -3.8, -4.4],
    "Fortran": WOBBLE - 1,
    "Java mixed": JAVA - 0.4 + WOBBLE,
    "Java interpreted": JAVA,
    "Java compiled": JAVA + 0.4 + WOBBLE,
}
REVERSED = AS_PUBLISHED | {
    "C": AS_PUBLISHED["Fortran"],
    "Fortran": AS_PUBLISHED["C"],
    "Java mixed": AS_PUBLISHED["Java compiled"],
    "Java compiled": AS_PUBLISHED["Java mixed"],
}
ALIKE = {group: np.roll(WOBBLE, place) - 2 for place, group in enumerate(AS_PUBLISHED)}


def study(**models):
    """From each model's scores by group: the scores, each workload's group and program, and the Java groups."""
    rows = [
        (f"{group} {place}", model, score, group, f"{group.split()[0]}{place}")
        for model, groups in models.items()
        for group, scores in groups.items()
        for place, score in enumerate(scores)
    ]
    table = pd.DataFrame(rows, columns=["series", "model", "log_likelihood", "group", "program"])
    table = table.assign(low=table.log_likelihood - 0.05, high=table.log_likelihood + 0.05)
    groups, programs = (dict(zip(table.series, table.pop(name), strict=True)) for name in ("group", "program"))
    return table, groups, programs, {group for group in groups.values() if group.startswith("Java")}
