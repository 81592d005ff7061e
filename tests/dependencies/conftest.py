import itertools
from pathlib import Path

import pytest

from perfcast.cache.settings import CacheSettings
from perfcast.command_study.settings import Commands
from perfcast.command_study.timing import time_commands
from perfcast.dependencies import check
from perfcast.dependencies.environment import inherited
from perfcast.measuring.settings import Placement
from perfcast.workloads.measure import trace_workload
from perfcast.workloads.settings import Run


class Measurer:
    """Measures commands in the current folder, and asks about their shards as the workflow would."""

    def __init__(self):
        self._numbers, self._inherited_names = itertools.count(), ()

    def write(self, files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
            if text.startswith("#!"):
                Path(name).chmod(0o755)

    def next_shard(self):
        return Path(f"results/run/shards/test-0-key-ending.{next(self._numbers)}.parquet")

    def time(self, algorithms, instances=({"i": 7},), trials=1, writes=(), shard=None, **settings):
        commands, shard = Commands(algorithms=algorithms, **settings), shard or self.next_shard()
        self._inherited_names = commands.inherited_names
        time_commands(list(instances), trials, 0, commands, Placement(), shard, writes=writes)
        return shard

    def measure(self, how, command, writes=(), max_instructions=None, **settings):
        """`how` is "timed", or a tracer."""
        if how == "timed":
            return self.time({"it": command, "other": "true"}, writes=writes, **settings)
        cache, shard = CacheSettings(max_instructions=max_instructions), self.next_shard()
        trace_workload(Run(command=command, **settings), cache, how, shard, writes=writes)
        return shard

    def standing(self, shard, writes=()):
        check.forget()
        return check.standing(shard, inherited(self._inherited_names), writes)

    def changed(self, shard, writes=()):
        changed, unchecked = self.standing(shard, writes)
        assert unchecked is None
        return changed


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return Measurer()


@pytest.fixture(params=["timed", "fast", "lackey"])
def how(request):
    return request.param


@pytest.fixture(params=["timed", "fast"])
def source(request):
    """One way of measuring for each source of events, which are strace and the Valgrind tool."""
    return request.param
