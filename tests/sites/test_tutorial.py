"""docs/tutorial.md, run as it is written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from perfcast.cache.levels import CAUSES
from perfcast.sites.reading import read_profile
from perfcast.toolchain.programs import search_path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/tutorial.md").read_text()
SOURCES = {"before": (ROOT / "examples/slow.c").read_text(), "after": (ROOT / "examples/fixed.c").read_text()}
SESSION = "".join(re.findall(r"(?s)```console\n(.*?)```", PAGE))
STEPS = [step.partition("\n")[::2] for step in re.split(r"(?m)^\$ ", SESSION)[1:]]  # each command and its output
MEASURE = r"[+-]?\d+(?:,\d{3})*\.\d+%|[+-]?\d+(?:,\d{3})+"  # other numbers, such as those of lines, must be exact


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """The folder in which the page's commands ran, and each one's output and exit status."""
    folder = tmp_path_factory.mktemp("tutorial")
    shutil.copytree(ROOT / "examples", folder / "examples")
    script = "".join(f"{command}\nstatus=$?; echo @$status@; (exit $status)\n" for command, _ in STEPS)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{search_path()}"}
    done = subprocess.run(["bash", "-c", f"exec 2>&1\n{script}"], cwd=folder, env=env, capture_output=True, text=True)
    return folder, [(output, int(status)) for output, status in re.findall(r"(?s)(.*?)@(\d+)@\n", done.stdout)]


def test_only_the_diff_that_brings_the_faults_back_fails(followed):
    statuses = {command: status for (command, _), (_, status) in zip(STEPS, followed[1], strict=True)}
    assert statuses.pop("perfcast diff after before --fail-above 5") == 3
    assert statuses["perfcast diff before after --fail-above 5"] == 0
    assert not any(statuses.values())


def pattern(shown):
    """Matches the same words however they are wrapped, and has a group for each measure."""
    parts = re.split(rf"(\.\.\. |{MEASURE})", "".join(f"{word} " for word in shown.split()))
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = [".*?" if part == "... " else r"([+-]?[\d,.]*\d%?)" for part in parts[1::2]]
    return "".join(parts)


def number(measure):
    return float(re.sub("[,%]", "", measure))


def test_the_page_shows_what_is_printed(followed):
    for (command, shown), (printed, _) in zip(STEPS, followed[1], strict=True):
        # I1's misses are nearly all the C library's, which differs from one machine to the next.
        shown, printed = (re.sub(r"(?m)^ *I1 .*\n", "", text) for text in (shown, printed))
        found = re.fullmatch(pattern(shown), "".join(f"{word} " for word in printed.split()))
        assert found, f"{command} printed:\n{printed}"
        for on_page, measured in zip(re.findall(MEASURE, shown), found.groups(), strict=True):
            margin = 0.5 if on_page.endswith("%") else 0
            assert number(measured) == pytest.approx(number(on_page), rel=0.05, abs=margin), command


@pytest.mark.parametrize("snippet", re.findall(r"(?s)```c\n(.*?)```", PAGE), ids=lambda text: text.split()[-1])
def test_the_pages_code_is_the_examples(snippet):
    assert any(snippet in source for source in SOURCES.values())


def d1_misses(followed, version, statement, kind):
    """By cause, on the line that has this statement."""
    (line,) = [number for number, text in enumerate(SOURCES[version].splitlines(), 1) if statement in text]
    sites = read_profile(followed[0] / version).sites
    sites = sites[sites.file.str.contains("/examples/") & (sites.line == line)]
    return sites[(sites.level == "D1") & (sites.kind == kind)][[*CAUSES]].sum().tolist()


def about(lines, capacity, conflict=0):
    """Each line has one cold miss. The margin allows for arrays that start in the middle of a line."""
    return pytest.approx([lines, capacity, conflict], rel=0.02, abs=10)


# D1 has 64 sets of 8 lines, and a line has 16 floats. Each of the ten steps evicts all that the step before has used.


def test_the_transpose_misses_for_capacity_on_every_write_until_it_works_in_strips(followed):
    """A column has 1,000 lines, which is more than D1 holds in any arrangement. A strip has 40."""
    lines = 1000 * 1000 // 16
    assert d1_misses(followed, "before", "flipped[j][i] =", "write") == about(lines, 10 * 1000 * 1000 - lines)
    assert d1_misses(followed, "before", "flipped[j][i] =", "read") == about(lines, 9 * lines)
    assert d1_misses(followed, "after", "flipped[j][i] =", "write") == about(lines, 9 * lines)
    # Two strips share the line that their border cuts, and a strip is 2.5 lines wide.
    assert sum(d1_misses(followed, "after", "flipped[j][i] =", "read")) <= 10 * lines * 3.5 / 2.5


def test_the_column_sums_conflict_until_the_rows_are_padded(followed):
    """A column's 256 lines would fit and serve 16 columns, but they all fall in one set."""
    lines = 256 * 2048 // 16
    assert d1_misses(followed, "before", "sum +=", "read") == about(lines, 9 * lines, 10 * 15 * lines)
    assert d1_misses(followed, "after", "sum +=", "read") == about(lines, 9 * lines)


def test_the_particles_miss_for_capacity_and_an_eighth_as_often_with_an_array_for_each_field(followed):
    """Each of 80 passes reads a line for each particle, and afterwards two floats."""
    assert d1_misses(followed, "before", "position +=", "read") == about(40000, 79 * 40000)
    assert d1_misses(followed, "after", "position[i] +=", "read") == about(5000, 79 * 5000)


def test_the_terminal_names_each_faults_line_and_cause(followed):
    printed = next(output for output, _ in followed[1] if "before/report.html" in output)
    places = re.findall(r"(?m)^[123]\. (\w+) in slow\.c:(\d+): .*misses\n +(\w+):", printed)
    lines = SOURCES["before"].splitlines()
    assert [(function, lines[int(line) - 1].strip(), cause) for function, line, cause in places] == [
        ("transpose", "flipped[j][i] = image[i][j];", "Capacity"),
        ("sum_column", "sum += grid[row][column];", "Conflict"),
        ("move", "particles[i].position += particles[i].velocity;", "Capacity"),
    ]
