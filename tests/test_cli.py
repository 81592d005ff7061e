"""What every command offers."""

import re
import subprocess
import sys


def test_each_command_has_help_with_an_example(perfcast):
    commands = re.findall(r"^    (\w+)\s", perfcast("--help").stdout, re.MULTILINE)
    assert {"trace", "misses", "forecast", "select", "init", "verify", "report", "compare"} < set(commands)
    for name in commands:
        assert f"example:\n  perfcast {name}" in perfcast(name, "--help").stdout


def test_help_imports_no_large_library():
    script = "import sys, perfcast.cli; print({'numpy', 'pydantic', 'pyarrow'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_a_network_that_is_trained_in_the_command_s_own_process_leaves_no_noise(perfcast, tmp_path):
    (tmp_path / "rates.csv").write_text("miss_rate\n" + "0.1\n" * 40)
    done = perfcast("forecast", "rates.csv", "-o", "out", "--models", "lstm")
    assert done.returncode == 0
    assert "leaked" not in done.stderr
