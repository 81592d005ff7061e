"""Small results of benchmark tools, and what is read from them."""

import json

import pandas as pd


def race(sizes=range(8, 200, 8)):
    """fox is the fastest up to 100, and hare from there."""
    times = [{"tortoise": 9 * n, "hare": 100 + n, "fox": 2 * n} for n in sizes]
    wide = (1e-6 * pd.DataFrame(times)).assign(n=sizes)
    return wide.melt("n", var_name="algorithm", value_name="seconds")


def google(*patterns, sizes=(8, 16)):
    names = [pattern.format(n) for pattern in patterns for n in sizes]
    rows = (f'"{name}",9,{place + 1},1,s\n' for place, name in enumerate(names))
    return "name,iterations,real_time,cpu_time,time_unit\n" + "".join(rows)


def hyperfine(commands, parameters=None):
    results = [{"command": command, "mean": place + 1} for place, command in enumerate(commands)]
    for result, values in zip(results, parameters or (), strict=False):
        result["parameters"] = values
    return json.dumps({"results": results})


def summary(problem):
    return problem.algorithms, problem.features.to_dict("list")
