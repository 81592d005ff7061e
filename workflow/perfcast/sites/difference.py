"""What changed between two profiles, and whether that should fail a build."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.sites.hierarchy import ENTRANCES, geometry
from perfcast.sites.matching import matched
from perfcast.sites.reading import COUNTS, Profile

# A rise of at most one miss in this many of the old run's accesses is tiny, and fails no build.
TINY_RISE_ACCESSES = 10_000
_STOPS = {"time_limit": "was stopped at its time limit", "partial_trace": "is of a trace that is not whole"}


class Verdict(NamedTuple):
    limit: Fraction  # in percent
    tiny_rise: int  # the most misses that are a tiny rise
    failed: list[str]  # the levels whose misses rose by more than both
    excused: list[str]  # those whose rise is above the limit, but tiny


@dataclass(frozen=True)
class Difference:
    """Both tables have `old_accesses`, `new_accesses`, and such a pair for `misses` and for each cause."""

    old: Profile
    new: Profile
    levels: pd.DataFrame  # indexed by the names of the levels that both profiles have
    functions: pd.DataFrame  # with `level`, `object` and `function`; at each level, the largest change first
    obstacles: list[str]  # sentences on why the counts are not of like with like
    verdict: Verdict | None  # if there was a limit

    @property
    def failed(self) -> bool:
        return bool(self.verdict and self.verdict.failed)


def parse_limit(fail_above: float | str) -> Fraction:
    """As an exact number, so that a rise of just the limit passes."""
    try:
        if 0 <= float(text := str(fail_above).strip().removesuffix("%")) < 1e100:
            return Fraction(str(float(text)))
    except ValueError:
        pass
    raise PerfcastError(f"--fail-above {fail_above}: give a percentage of 0 or more, such as 5")


def entering_accesses(profile: Profile) -> dict[str, int]:
    """The instruction fetches and the data accesses, as far as the hierarchy simulates them."""
    levels = profile.summary["levels"]
    return {ENTRANCES[level["name"]]: level["accesses"] for level in levels if level["name"] in ENTRANCES}


def _hierarchy_changes(old: Profile, new: Profile) -> list[str]:
    before, after = ({level.name: geometry(level) for level in profile.levels} for profile in (old, new))
    changes = [
        f"{name} was {before.get(name, 'absent')}, and is {after.get(name, 'absent')}"
        for name in before | after
        if before.get(name) != after.get(name)
    ]
    if not changes and [*before] != [*after]:
        return [f"the order was {', '.join(before)}, and is {', '.join(after)}"]
    return changes


def _obstacles(old: Profile, new: Profile) -> dict[str, str]:
    """Each sentence, with how to remove its cause."""
    found = {}
    if changes := _hierarchy_changes(old, new):
        found[f"The hierarchies differ: {'; '.join(changes)}."] = "Profile both with the same --level options"
    sides = {"old": old, "new": new}
    for side, profile in sides.items():
        if stopped := profile.summary["stopped"]:
            stop = _STOPS.get(str(stopped), "was stopped early")
            found[f"The {side} profile {stop}, so it counts only a part of the run."] = "Profile the whole run"
    before, after = entering_accesses(old), entering_accesses(new)
    for kind in before:
        if kind in after and bool(before[kind]) != bool(after[kind]):
            found[f"Only the {'old' if before[kind] else 'new'} profile has {kind}."] = "Record both runs alike"
    return found


def _side_by_side(old: pd.DataFrame, new: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    before, after = (sites.groupby(keys)[COUNTS].sum() for sites in (old, new))
    rows = before.index.union(after.index)
    sides = {"old": before.reindex(rows, fill_value=0), "new": after.reindex(rows, fill_value=0)}
    return pd.DataFrame({f"{side}_{count}": table[count] for count in COUNTS for side, table in sides.items()})


def _functions(old: Profile, new: Profile, levels: list[str]) -> pd.DataFrame:
    sides = (sites[sites.level.isin(levels)] for sites in matched(old.sites, new.sites))
    table = _side_by_side(next(sides), next(sides), ["level", "object", "function"]).reset_index()
    order = pd.DataFrame({"level": table.level.map(levels.index), "size": -(table.new_misses - table.old_misses).abs()})
    return table.loc[order.sort_values(["level", "size"]).index].reset_index(drop=True)


def _verdict(levels: pd.DataFrame, limit: Fraction, old: Profile) -> Verdict:
    verdict = Verdict(limit, sum(entering_accesses(old).values()) // TINY_RISE_ACCESSES, [], [])
    for name, before, after in zip(levels.index, levels.old_misses.tolist(), levels.new_misses.tolist(), strict=True):
        if 100 * (after - before) > limit * before:
            (verdict.failed if after - before > verdict.tiny_rise else verdict.excused).append(name)
    return verdict


def difference(old: Profile, new: Profile, limit: Fraction | None = None) -> Difference:
    """With a limit, refuses profiles that are not of like with like, as passing and failing would both mislead."""
    names = [level.name for level in old.levels if level.name in {other.name for other in new.levels}]
    if not names:
        raise PerfcastError("the two profiles have no level in common: profile both with the same --level options")
    obstacles = _obstacles(old, new)
    if limit is not None and obstacles:
        obstacle, remedy = next(iter(obstacles.items()))
        raise PerfcastError(
            f"--fail-above cannot judge these profiles. {obstacle}\n{remedy}, or leave out --fail-above to see them"
        )
    levels = _side_by_side(old.sites, new.sites, ["level"]).reindex(names, fill_value=0)
    verdict = None if limit is None else _verdict(levels, limit, old)
    return Difference(old, new, levels, _functions(old, new, names), [*obstacles], verdict)
