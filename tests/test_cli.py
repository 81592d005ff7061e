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
