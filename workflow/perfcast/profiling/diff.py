"""Compare two stored profiles."""

from pathlib import Path

from perfcast.output.folders import Contents, whole_folder
from perfcast.report import file_names as report_files
from perfcast.report.cache import diff as report
from perfcast.sites import file_names
from perfcast.sites.difference import Difference, difference, parse_limit
from perfcast.sites.reading import read_profile
from perfcast.tables import write_table
lazy from perfcast.report.page.writer import write_page  # matplotlib, which a CI job can do without

_TABLE = "diff.parquet"


def diff(
    old: str | Path, new: str | Path, output: str | Path | None = None, fail_above: float | str | None = None
) -> Difference:
    """What changed from the profile in the folder `old` to that in `new`. With `output`, also as files there.

    `fail_above` is in percent. A rise above it raises no error, but sets the result's `failed`.
    """
    limit = None if fail_above is None else parse_limit(fail_above)
    found = difference(read_profile(old), read_profile(new), limit)
    if output is not None:
        inputs = [Path(folder, name) for folder in (old, new) for name in file_names.CONTENTS.patterns]
        with whole_folder(Path(output), Contents("diff", (_TABLE, *report_files.DIFFERENCE)), inputs) as folder:
            write_table(folder / _TABLE, found.functions, {"obstacles": found.obstacles})
            write_page(report.title(found), report.blocks(found), folder / "report.html", folder / "figures")
    return found
