"""What is taken as what in benchmark tools' layouts, and what is refused."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import tool_layouts as layouts
from perfcast.errors import PerfcastError
from perfcast.selection.selector import Selector
from perfcast.selection.sources import read_problem
from perfcast.tables import write_table
from perfcast.user_input.user_table import key
from selection.tool_results import google, hyperfine, race, summary
from tool_layouts import LAYOUTS


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_table_reads_back_from_each_layout(read, layout, seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(["sha1", "sha256", "md5", "x", "X", "quickSort", "v2"], rng.integers(2, 4), replace=False)
    sizes = rng.choice([1, 2, 5, 10, 11, 256, 10**6], rng.integers(2, 6), replace=False)
    table = pd.DataFrame(product(names, sizes, [1, 2]), columns=["algorithm", "n", "depth"])
    table = table.assign(seconds=1e-6 * rng.integers(1, 10**5, len(table))).sample(frac=1, random_state=seed)
    problem, expected = read(layout(table)), table.pivot(index=["depth", "n"], columns="algorithm", values="seconds")
    assert (problem.algorithms, list(problem.features)) == (list(expected), ["n", "depth"])
    assert problem.features[["depth", "n"]].to_numpy().tolist() == [*map(list, expected.index)]
    np.testing.assert_allclose(problem.runs[0], expected)
    assert "secret" not in str(problem.measured_on)


@pytest.mark.parametrize("layout", [layouts.google_csv, layouts.hyperfine_csv, layouts.dotnet_csv, layouts.jmh_csv])
def test_advice_with_no_option(in_process, tmp_path, layout):
    (tmp_path / "results").write_text(layout(race()), encoding="utf-8")
    said = in_process("select", "results", "-o", "out")
    assert "The algorithms are fox, hare, tortoise" in said
    assert "The feature is n. The time is " in said
    assert Selector.load("out").predict({"n": [8, 96, 104, 192]}).tolist() == ["fox", "fox", "hare", "hare"]
    assert "2 algorithms" in in_process("select", "results", "-o", "out", "--only", "fox|hare")


@pytest.mark.parametrize(
    ("layout", "algorithm", "seconds", "feature"),
    [
        (layouts.jmh_csv, "Param: impl", "Score", "Param: n"),
        (layouts.hyperfine_csv, "command", "median", "parameter_n"),
        (layouts.google_csv, "name", "real_time", "n"),
        (layouts.dotnet_csv, "Method", "Mean", "N"),
        (layouts.dotnet_measurements_csv, "Target_Method", "Measurement_Value", "n"),
    ],
)
def test_options_may_name_the_files_own_columns(read, layout, algorithm, seconds, feature):
    expected = read(layout(race()))
    found = read(layout(race()), [feature], algorithm=algorithm, seconds=[seconds])
    assert summary(found) == (expected.algorithms, {key(feature): expected.features.n.tolist()})
    np.testing.assert_array_equal(found.runs, expected.runs)


@pytest.mark.parametrize(
    ("algorithm", "seconds"),
    [("name", "real_time"), ("command", "mean"), ("Method", "Mean"), ("Method", "Mean [ns]"), ("Benchmark", "time")],
)
def test_a_plain_table_with_such_columns_stays_plain(read, algorithm, seconds):
    text = f"{algorithm},n,{seconds}\nBM_a/1,1,1\nBM_a/1,1,5\nb,1,2\nBM_a/1,2,3\nb,2,4\n"
    problem = read("[draft]\n" + text, algorithm=algorithm, seconds=[seconds])
    assert (problem.algorithms, problem.reading, problem.runs.tolist()) == (["BM_a/1", "b"], (), [[[1, 2], [3, 4]]])
    with pytest.raises(PerfcastError, match="--only is for the files of benchmark tools"):
        read(text, only="a")


def test_columns_that_the_user_added(read):
    header, *rows = layouts.hyperfine_csv(race([8, 16])).splitlines()
    joined = "\n".join([f"{header},host", *(f"{row},{host}" for row in rows for host in "pq")])
    assert read(joined).features.to_dict("list") == {"n": [8, 16, 8, 16], "host": [*"ppqq"]}
    split = "\n".join([f"{header},split", *(f"{row},{'test' if row.endswith('16') else 'train'}" for row in rows)])
    split = split.replace(" --n 8", "").replace(" --n 16", "")
    assert read(split, ["parameter_n"], algorithm="command", seconds=["mean"]).folds.tolist() == [-1, 0]


def test_files_that_were_joined(read):
    text = layouts.google_csv(race())
    np.testing.assert_array_equal(read(text + text).runs, read(text).runs)


def test_candidates_are_listed(read):
    text = google("BM_a<set>/{}", "BM_a<list>/{}", "BM_b<set>/{}", "BM_b<list>/{}")
    with pytest.raises(PerfcastError, match=r"(?s)could be function \(a, b\), type \(list, set\).*--algorithm"):
        read(text)
    assert list(read(text, algorithm="function").features) == ["type", "arg0"]
    assert read(text, ["type", "arg0"]).algorithms == ["a", "b"]
    assert read(text, algorithm="function,type").algorithms == ["a/list", "a/set", "b/list", "b/set"]
    unlisted = read(text, ["arg0"], algorithm="function")
    assert (len(unlisted.features), list(unlisted.features)) == (4, ["arg0"])
    assert "Instances also differ in type, which the selector is not told." in unlisted.reading


@pytest.mark.parametrize(
    ("patterns", "message", "may_be_confirmed"),
    [
        (["BM_sort_a/{}", "BM_sort_b/{}", "BM_hash_x/{}0"], r"\(hash_x\) and \(sort_a, sort_b\) were timed on", False),
        (["BM_sort_a/{}", "BM_sort_b/{}", "BM_hash_x/{}/4"], "timed on different arguments", False),
        (
            ["BM_x/{}", *(f"BM_{name}/{{}}{end}" for name in "ab" for end in ("", "0", "00"))],
            "timed on 2 and 6 instances",
            True,
        ),
        (["BM_sort_a/{}", "BM_sort_b/{}", "BM_hash_x/{}", "BM_hash_y/{}"], "groups that may do different jobs", True),
        (["Sort/a/{}", "Sort/b/{}", "Hash/x/{}"], r"\(a, b\) and \(x\)", True),
    ],
)
def test_different_jobs(read, patterns, message, may_be_confirmed):
    with pytest.raises(PerfcastError, match=f"(?s){message}.*--only REGEX"):
        read(google(*patterns))
    if may_be_confirmed:
        assert len(read(google(*patterns), algorithm="benchmark").algorithms) > 1
    else:
        assert read(google(*patterns), only="sort").algorithms == ["sort_a", "sort_b"]


def test_an_argument_that_tunes_one_algorithm(read):
    text = google("BM_plain/n:{}", "BM_tiled/n:{}/tile:4", "BM_tiled/n:{}/tile:8")
    with pytest.raises(PerfcastError, match="list the others with --features"):
        read(text)
    assert read(text, ["n"]).algorithms == ["plain", "tiled/4", "tiled/8"]


@pytest.mark.parametrize(
    ("commands", "algorithms", "features"),
    [
        (["./a 10", "./a 20", "./b 10", "./b 20"], ["a", "b"], {"arg0": [10, 20]}),
        (
            ["python3 v1.py -n5", "python3 v1.py -n6", "python3 v2.py -n5", "python3 v2.py -n6"],
            ["v1.py", "v2.py"],
            {"n": [5, 6]},
        ),
        (
            ["md5sum in1.txt", "md5sum in2.txt", "sha1sum in1.txt", "sha1sum in2.txt"],
            ["md5sum", "sha1sum"],
            {"arg0": [1, 2]},
        ),
        (["./a 1K", "./a 1M", "./b 1K", "./b 1M"], ["a", "b"], {"arg0": ["1K", "1M"]}),
        (["T=1 ./a", "T=2 ./a", "T=1 ./b", "T=2 ./b"], ["a", "b"], {"t": [1, 2]}),
    ],
)
def test_commands_that_differ_in_a_number(read, commands, algorithms, features):
    assert summary(read(hyperfine(commands))) == (algorithms, features)


def test_commands_that_differ_in_two_words(read):
    text = hyperfine(f"./{name} {n} {kind}" for name in "ab" for n in (1, 2) for kind in ("sorted", "random"))
    with pytest.raises(PerfcastError, match=r"could be program \(a, b\), word2 \(random, sorted\)"):
        read(text)
    assert read(text, algorithm="program").features.shape == (4, 2)


def test_a_value_that_stands_in_a_command_by_chance(read):
    commands = [f"./p -t {threads} {n}" for n in (1, 2) for threads in (1, 2)]
    problem = read(hyperfine([*commands, "./reference"], [{"n": n} for n in "1122"]))
    assert (summary(problem), problem.runs.tolist()) == ((["p -t 1", "p -t 2"], {"n": [1, 2]}), [[[1, 2], [3, 4]]])
    assert "Commands without parameters are left out, such as ./reference." in problem.reading


def test_an_input_is_not_taken_for_the_algorithm(read):
    values = [{"file": file, "level": level} for file in ("x", "y") for level in "19"]
    text = hyperfine([f"zstd -{one['level']} {one['file']}" for one in values], values)
    with pytest.raises(PerfcastError, match=r"could be file \(x, y\), level \(1, 9\)"):
        read(text)
    assert summary(read(text, algorithm="level")) == (["1", "9"], {"file": ["x", "y"]})


def test_a_parameter_that_counts_repeats(read):
    table = pd.concat(race().assign(rep=rep) for rep in (1, 2))
    problem = read(layouts.hyperfine_csv(table))
    assert (list(problem.features), len(problem.features), problem.repeat_counters) == (["n"], 24, ("rep",))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"a": [1]}', {}, "this JSON has no results of Google Benchmark, hyperfine, JMH, pytest-benchmark"),
        ("starting\n" + layouts.google_json(race()), {}, r"not valid JSON \(other text comes first\)"),
        (google("BM_a/{}", "BM_b/{}").replace("time_unit", "x"), {}, "no column named algorithm"),
        ("[]", {}, "this JSON has no results"),
        (layouts.hyperfine_json(race()).replace("[0, 0, 0]", "[0, null, 0]"), {}, "every benchmark failed"),
        (layouts.google_json(race())[:500], {}, "not valid JSON"),
        ('[{"benchmark": "a", "primaryMetric": {}}]', {}, r"not JSON as JMH writes it \(a result has no 'mode'\)"),
        (google("BM_a/{}"), {}, "only one algorithm, a,"),
        (google("BM_a", "BM_b"), {}, "no parameter that could be a feature"),
        (google("BM_a/{}_stddev", "BM_b/{}_stddev"), {}, "BM_a/8 has no repetition, median or mean"),
        (google("BM_a/{}", "BM_b/{}").replace(",9,2,", ",9,-2,"), {}, "row 3: real_time '-2' is not above zero"),
        (google("BM_a/{}", "BM_b/{}"), {"only": "("}, "no regular expression"),
        (google("BM_a/{}", "BM_b/{}"), {"only": "z"}, "matches no benchmark. They have names such as BM_a/8"),
        (google("BM_a/{}", "BM_b/{}"), {"features": ["iterations"]}, "--features can't be iterations"),
        (google("BM_a/{}", "BM_b/{}"), {"seconds": ["x"]}, "name one of real_time, cpu_time"),
        (layouts.hyperfine_json(race()), {"maximize": True}, "drop --maximize"),
        (layouts.hyperfine_json(race()), {"seconds": ["min", "mean"]}, "give --seconds one name"),
        (layouts.hyperfine_json(race([0, 8])), {}, "--shell=none"),
        (layouts.dotnet_csv(race([8, 16])).replace(" \u03bcs", " apples"), {}, r"row 3 \(mean\): .* is no time"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals(read, text, options, message):
    with pytest.raises(PerfcastError, match=f"^results: .*{message}"):
        read(text, **options)


def test_a_listed_column_is_asked_for_by_its_name(in_process, tmp_path):
    (tmp_path / "results").write_text(layouts.jmh_csv(race()))
    in_process("select", "results", "-o", "out", "--features", "Param: n")
    assert "hare" in in_process("choose", "out", "Param: n=192")


def test_the_whole_name_as_a_feature(read):
    text = layouts.jmh_csv(race([8]))
    problem = read(text + text.replace("Race.run", "Race.walk"), ["Benchmark"], algorithm="Param: impl")
    assert problem.features.to_dict("list") == {"benchmark": ["demo.Race.run", "demo.Race.walk"]}


def test_commands_that_are_only_a_parameter(read):
    values = [{"p": name, "n": n} for name in ("fox", "hare") for n in "12"]
    problem = read(hyperfine([one["p"] for one in values], values), ["n"], algorithm="command")
    assert problem.algorithms == ["fox", "hare"]


@pytest.mark.parametrize(
    ("commands", "algorithms"),
    [
        (["/home/secret/bin/fox {}", "/home/secret/hare {}"], ["fox", "hare"]),
        (["/home/secret/old/p {}", "/home/secret/new/p {}"], ["new/p", "old/p"]),
        (["cat /home/secret/{}.txt | wc", "wc </home/secret/{}.txt"], ["cat {arg0}.txt | wc", "wc <{arg0}.txt"]),
        (["C:\\Users\\secret\\fox.exe {}", "C:\\Users\\secret\\hare.exe {}"], ["fox.exe", "hare.exe"]),
    ],
)
def test_private_folders_stay_out_of_the_results(read, commands, algorithms):
    problem = read(hyperfine(command.format(n) for command in commands for n in (1, 2)))
    assert problem.algorithms == algorithms
    assert "secret" not in str(problem.reading)


def test_private_folders_in_a_parameter_and_a_reference(read):
    values = [{"p": f"/home/secret/{name}", "n": n} for name in ("fox", "hare") for n in "12"]
    problem = read(hyperfine([*(" ".join(one.values()) for one in values), "/home/secret/reference"], values))
    assert problem.algorithms == ["fox", "hare"]
    assert "secret" not in str(problem.reading)


@pytest.mark.parametrize(
    "values", [("float", "double"), ("int32_t", "int64_t"), ("8", "64"), ("1K", "4K"), ("p.txt", "q.txt")]
)
def test_a_part_of_the_name_that_is_an_input(read, values):
    problem = read(google(*(f"BM_{name}<{value}>/{{}}" for name in "ab" for value in values)))
    assert (problem.algorithms, list(problem.features)) == (["a", "b"], ["type", "arg0"])
    with pytest.raises(PerfcastError, match="the algorithm could be type"):
        read(google(*(f"BM_a<{value}>/{{}}" for value in values)))


def test_threads_are_not_compared_in_silence(read):
    problem = read(google("BM_a/{}/threads:1", "BM_a/{}/threads:4"), algorithm="threads")
    assert "different numbers of threads may not be comparable" in str(problem.reading)


def test_failed_rows_are_not_called_repetitions(read):
    header, *rows = google("BM_a/{}_median", "BM_b/{}_median").splitlines()
    rows = [f"{header},error_occurred", *(f"{row}," for row in rows[1:]), *["BM_a/8,,,,,true"] * 3]
    problem = read("\n".join(rows))
    assert np.isinf(problem.runs[0, 0, 0])
    assert "repetitions" not in str(problem.reading)


def test_the_workflows_tables_name_their_machine(tmp_path):
    write_table(tmp_path / "t.parquet", race(), {"identities": {}, "machine": {"cpu": "Zen 5", "threads": 16}})
    assert read_problem(tmp_path / "t.parquet").measured_on == "Zen 5, 16 threads"
