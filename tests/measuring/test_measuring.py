"""The order of trials, adaptive measurement, interruptions, and users' commands."""

import math
import random
import sys

import pandas as pd
import pytest

from perfcast.command_study.settings import Commands, CommandStudy
from perfcast.command_study.timing import CommandSubject
from perfcast.errors import PerfcastError
from perfcast.measuring.adaptive import adaptive, undecided
from perfcast.measuring.journal import Journal
from perfcast.measuring.settings import Placement, Sampler
from perfcast.measuring.shards import merge, write_shard
from perfcast.measuring.trials import Subject, exhaustive
from perfcast.tables import read_facts, write_table

INSTANCES = [{"x": x} for x in random.Random(0).sample(range(1, 1001), 1000)]


class Simulated(Subject):
    """`low` wins below 500 and `high` above. `slow` never does. A trial takes a simulated minute."""

    def __init__(self, interrupt_at=None):
        self.algorithms, self.set_up = ["low", "high", "slow"], {}
        self.calls, self._interrupt_at, self._rng = [], interrupt_at, random.Random(0)

    def prepare(self, instance):
        self._x = instance["x"]

    def trial(self, algorithm):
        if len(self.calls) == self._interrupt_at:
            raise KeyboardInterrupt
        self.calls.append(algorithm)
        return {"low": 500 + self._x, "high": 1000, "slow": 3000}[algorithm] * self._rng.uniform(1, 1.02)

    def clock(self):
        return 60 * len(self.calls)


def test_trials_alternate_and_the_first_place_rotates():
    subject = Simulated()
    exhaustive(subject, INSTANCES[:2], 2, Journal(None))
    assert "".join(name[0] for name in subject.calls) == "lhs" + "hsl" + "hsl" + "slh"


def test_a_race_ends_when_the_order_is_clear():
    assert undecided({"a": [1.0], "b": [1.02], "c": [2.0]}, noise=0.02, most=3) == ["a", "b"]
    assert undecided({"a": [1.0], "b": [1.5]}, noise=0.02, most=3) == []
    assert undecided({"a": [1.0] * 3, "b": [1.0] * 3}, noise=0.02, most=3) == []


def test_adaptive_keeps_its_budget_drops_the_hopeless_and_seeks_the_boundary():
    subject, journal = Simulated(), Journal(None)
    adaptive(subject, INSTANCES, Sampler(budget_seconds=60 * 400), 0, journal)
    assert 390 <= len(subject.calls) <= 400 + 9
    later = journal.table()
    later = later[~later.x.isin([instance["x"] for instance in INSTANCES[:20]])]
    assert (later.algorithm == "slow").sum() < 0.25 * later.x.nunique()
    assert later.x.drop_duplicates().between(491, 510).mean() > 2 * 20 / len(INSTANCES)


@pytest.mark.parametrize("trials", [2, Sampler(budget_seconds=10**6, trials=1)], ids=["exhaustive", "adaptive"])
def test_finished_instances_survive_an_interruption(tmp_path, trials):
    with pytest.raises(KeyboardInterrupt):
        write_shard(
            Simulated(interrupt_at=25), INSTANCES[:12], trials, 0, Placement(), {}, tmp_path / "shards/a.parquet"
        )
    (journal,) = (tmp_path / "shards").iterdir()
    with journal.open("a") as file:
        file.write('[{"x": 3}, {"lo')
    write_shard(resumed := Simulated(), INSTANCES[:12], trials, 0, Placement(), {}, tmp_path / "shards/a.parquet")
    table = pd.read_parquet(tmp_path / "shards/a.parquet")
    assert table.x.unique().tolist() == [instance["x"] for instance in INSTANCES[:12]]
    assert len(resumed.calls) == len(table) - 24
    assert not journal.exists()


def test_unlike_machines_are_not_pooled_or_extended(tmp_path):
    here, there = tmp_path / "shards/here.parquet", tmp_path / "shards/there.parquet"
    write_shard(Simulated(), INSTANCES[:1], 1, 0, Placement(), {}, here)
    facts = read_facts(here)
    facts["machine"]["cpu"] = facts["set_up"]["cpu"] = "another CPU"
    write_table(there, pd.read_parquet(here), facts)
    with pytest.raises(PerfcastError, match="can't be pooled"):
        merge([here, there], [{}, {}], tmp_path / "merged.parquet")
    here.unlink()
    with pytest.raises(PerfcastError, match=r"holds timings from \d+ x another CPU"):
        write_shard(Simulated(), INSTANCES[:1], 1, 0, Placement(), {}, tmp_path / "shards/new.parquet")


def subject_of(command, value="v", **settings):
    subject = CommandSubject(Commands(algorithms={"a": command, "b": "true"}, **settings))
    subject.prepare({"x": value, "y": "{x}"})
    return subject


def test_values_reach_commands_as_text(tmp_path):
    value = "a b; touch owned $(touch owned) {y} \\1"
    script = "import sys; open('seen', 'w').write(repr(sys.argv[1:])); print('noise'); print(0.25)"
    subject = subject_of(
        [sys.executable, "-c", script, "--x={x}", "{y}", "{z}"], value, cwd=tmp_path, seconds="printed"
    )
    assert subject.trial("a") == 0.25
    assert (tmp_path / "seen").read_text() == repr([f"--x={value}", "{x}", "{z}"])
    assert [path.name for path in tmp_path.iterdir()] == ["seen"]


def test_wall_time_timeouts_and_failures():
    assert subject_of("sleep {x}", 0.05).trial("a") >= 0.05
    assert subject_of("sleep {x}", 60, timeout=0.1).trial("a") == math.inf
    broken = subject_of("sh -c 'echo no such flag >&2; exit 2'")
    assert [broken.trial("a") for _ in range(9)] == [math.inf] * 9
    with pytest.raises(PerfcastError, match=r"never worked.*no such flag"):
        broken.trial("a")
    with pytest.raises(PerfcastError, match="must print its seconds"):
        subject_of("echo done", seconds="printed").trial("a")
    with pytest.raises(PerfcastError, match="command not found"):
        subject_of("no-such-program").trial("a")


def test_a_parameter_space():
    parameters = {"x": {"low": 1, "high": 9}, "y": {"values": ["p", "q"]}}
    study = {"name": "s", "parameters": parameters, "algorithms": {"a": "a {x} {y}", "b": "b"}}
    instances = CommandStudy.parse(study).instances(0)
    assert (len(instances["train"]), len(instances["test"])) == (9, 9)
    assert {(point["x"], point["y"]) for part in instances.values() for point in part} == {
        (x, y) for x in range(1, 10) for y in "pq"
    }
    with pytest.raises(PerfcastError, match=r"no command has \{y\}"):
        CommandStudy.parse(study | {"algorithms": {"a": "a {x}", "b": "b"}})
