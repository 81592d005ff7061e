"""Timings written as each benchmark tool lays them out.

Each function takes a frame with the columns algorithm, n and seconds, and perhaps more parameters. Where the tool keeps
repetitions, `seconds` is their median and neither their least nor their mean.
"""

import json

import numpy as np
import pandas as pd

SPREAD = (0.5, 1, 3)
DOTNET_JOB = {"Job": "DefaultJob", "AnalyzeLaunchVariance": "False", "OutlierMode": "Default", "Affinity": "1111"}
DOTNET_JOB |= {"Jit": "RyuJit", "Platform": "X64", "Runtime": ".NET 8.0", "UnrollFactor": 16, "WarmupCount": "Default"}


def _rows(table):
    for row in table.to_dict("records"):
        yield row.pop("algorithm"), row.pop("seconds"), row


def _csv(rows, **options):
    return pd.DataFrame(rows).to_csv(index=False, **options)


def _google_runs(table):
    for place, (algorithm, seconds, parameters) in enumerate(_rows(table)):
        run = "/".join([f"BM_{algorithm}", *(f"{name}:{value}" for name, value in parameters.items()), "repeats:3"])
        unit, time = [("ns", 1e9 * seconds), ("ms", 1e3 * seconds)][place % 2]
        for statistic, share in [*(("", one) for one in SPREAD), ("mean", 1.5), ("stddev", 0.01), ("p_10", 0.1)]:
            row = {"name": f"{run}_{statistic}".removesuffix("_"), "iterations": 1000 + place}
            yield run, statistic, row | {"real_time": share * time, "cpu_time": 0.25, "time_unit": unit}


def google_csv(table):
    return "Run on (8 X 3000 MHz CPU s)\nLoad Average: 0.1, 0.2, 0.3\n" + _csv(row for *_, row in _google_runs(table))


def google_json(table):
    runs = [
        row | {"run_name": run} | ({"aggregate_name": name} if name else {}) for run, name, row in _google_runs(table)
    ]
    return json.dumps({"context": {"host_name": "secret", "num_cpus": 8}, "benchmarks": runs})


def _hyperfine_results(table):
    for algorithm, seconds, parameters in _rows(table):
        command = " ".join([f"./{algorithm} -j 1", *(f"--{name} {value}" for name, value in parameters.items())])
        times = {"mean": 1.5 * seconds, "stddev": 0.1, "median": seconds, "user": 0.1, "system": 0, "min": seconds / 2}
        yield {"command": command} | times, parameters


def hyperfine_csv(table):
    return _csv(row | {f"parameter_{name}": one[name] for name in one} for row, one in _hyperfine_results(table))


def hyperfine_typed_csv(table):
    return _csv(row for row, _ in _hyperfine_results(table))


def hyperfine_json(table):
    results = [
        row | {"times": [row["median"] * one for one in SPREAD], "exit_codes": [0] * 3, "parameters": parameters}
        for row, parameters in _hyperfine_results(table)
    ]
    return json.dumps({"results": results})


def jmh_csv(table, mode="thrpt", threads=1, **options):
    rows = []
    for algorithm, seconds, parameters in _rows(table):
        score, unit = (threads / seconds, "ops/s") if mode == "thrpt" else (1e6 * seconds, "us/op")
        row = {"Benchmark": "demo.Race.run", "Mode": mode, "Threads": threads, "Samples": 5, "Score": score}
        row |= {"Score Error (99.9%)": "NaN", "Unit": unit, "Param: impl": algorithm}
        rows.append(row | {f"Param: {name}": value for name, value in parameters.items()})
        rows.append(rows[-1] | {"Benchmark": "demo.Race.run:gc.alloc.rate", "Score": 0.001, "Unit": "MB/sec"})
    return _csv(rows, **options)


def jmh_json(table, mode="avgt"):
    results = []
    for algorithm, seconds, parameters in _rows(table):
        scores = [1e6 * seconds * one for one in SPREAD]
        metric = {"score": np.mean(scores), "scoreError": "NaN", "scoreUnit": "us/op"}
        if mode == "sample":
            metric["rawDataHistogram"] = [[[[score / 2, 4], [3 * score, 1]] for score in scores]]
        else:
            metric["rawData"] = [scores[:2], scores[2:]]
        result = {"benchmark": f"demo.Race.{algorithm}", "mode": mode, "threads": 1, "jvm": "/secret/java"}
        result |= {"jdkVersion": "21.0.2", "vmName": "OpenJDK 64-Bit Server VM", "primaryMetric": metric}
        results.append(result | {"params": {name: str(value) for name, value in parameters.items()}})
    return json.dumps(results)


def jmh_sampled_json(table):
    return jmh_json(table, "sample")


def pytest_json(table):
    tests = []
    for algorithm, seconds, parameters in _rows(table):
        name = f"test_{algorithm}[{'-'.join(map(str, parameters.values()))}]"
        statistics = {"min": seconds / 2, "median": seconds, "data": [seconds * one for one in SPREAD]}
        test = {"group": f"n={parameters['n']}", "name": name, "fullname": f"test_race.py::{name}"}
        tests.append(test | {"params": parameters, "stats": statistics})
    return json.dumps({"machine_info": {"node": "secret"}, "benchmarks": tests})


def dotnet_csv(table, separator=","):
    rows = []
    for place, (algorithm, seconds, parameters) in enumerate(_rows(table)):
        mean = [f"{1e9 * seconds:,.1f} ns", f"{1e6 * seconds:,.4f} \u03bcs"][place % 2]
        cells = {"Mean": mean, "Error": "0.4 ns", "Ratio": f"{place}.00", "Gen0": "-", "Allocated": f"{place} B"}
        if separator == ";":
            cells = {name: cell.translate(str.maketrans(",.", ".,")) for name, cell in cells.items()}
        rows.append({"Method": algorithm} | DOTNET_JOB | parameters | cells)
    return _csv(rows, sep=separator)


def dotnet_german_csv(table):
    return dotnet_csv(table, ";")


def dotnet_measurements_csv(table):
    rows = []
    for algorithm, seconds, parameters in _rows(table):
        row = {"Target": f"Race.{algorithm}", "Target_Namespace": "", "Target_Type": "Race", "Target_Method": algorithm}
        row |= {"Job_Id": "Default", "Params": "&".join(f"{name}={value}" for name, value in parameters.items())}
        stages = [("Overhead", "Actual", 0.01), ("Workload", "Jitting", 99), ("Workload", "Actual", 9)]
        for mode, stage, share in [*stages, *(("Workload", "Result", one) for one in SPREAD)]:
            iteration = {"IterationMode": mode, "IterationStage": stage, "Value": 1e9 * seconds * share}
            rows.append(row | {f"Measurement_{name}": value for name, value in iteration.items()})
    return _csv(rows)


LAYOUTS = (
    *(google_csv, google_json, hyperfine_csv, hyperfine_typed_csv, hyperfine_json, jmh_csv, jmh_json, jmh_sampled_json),
    *(pytest_json, dotnet_csv, dotnet_german_csv, dotnet_measurements_csv),
)
