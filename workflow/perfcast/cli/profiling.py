"""perfcast trace and misses."""

import argparse
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from perfcast.cli.parser import Parser, command, given
from perfcast.cli.program import add_program_options, parse_program
from perfcast.cli.reporting import announce
from perfcast.cli.saved_trace import add_saved_trace_options, how_it_was_read
from perfcast.errors import if_interrupted
from perfcast.system.interpreter import suit_the_engine
lazy from perfcast.cache.settings import CacheSettings
lazy from perfcast.output.files import refuse_inputs
lazy from perfcast.output.folders import check_folder
lazy from perfcast.report.profile import CONTENTS, report
lazy from perfcast.tracing.trace import misses, trace

_ENDINGS = {
    "max_instructions": "Stopped at --max-instructions.",
    "time_limit": "Stopped at --time-limit.",
    "partial_trace": "The trace is not whole.",
}
_LISTED_PROCESSES = 5
_FEW_WINDOWS = 100


def _cache_options(parser: Parser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="OUT.parquet", help="the miss table to write")
    parser.add_argument("--report", metavar="DIR", help="also write its report there, as `perfcast report` does")
    add = parser.add_argument_group("caches").add_argument
    add("--window", metavar="N", help="instructions in a window (1000000)")
    add("--line-bytes", metavar="SIZES", help="line sizes, each a power of two (64,4096)")
    add(
        "--cache-bytes",
        metavar="SIZES",
        help="cache sizes such as 32K,1M (each power of two from 4K, or 8 lines, to 1G)",
    )
    add("--ways", metavar="N", help="associativity; 0 is fully associative (0)")
    add("--skip-instructions", metavar="N", help="let this many only warm the caches, in each process (0)")
    add("--max-instructions", metavar="N", help="stop when a process has run this many more")
    add("--max-lines", metavar="N", help="refuse a process that touches more lines, to bound memory (2^29)")


def register(commands: Any) -> None:
    parser = command(commands, "trace", _trace, "-o gzip.parquet -- gzip -k big.txt")
    _cache_options(parser)
    add = parser.add_argument_group("program").add_argument
    add("--tracer", choices=("fast", "lackey"), default="fast", help="(fast)")
    add_program_options(add)

    parser = command(
        commands, "misses", _misses, "gcc.din.xz -o gcc.parquet --cache-bytes 48K --line-bytes 64 --ways 12"
    )
    parser.add_argument("trace", metavar="TRACE", help="plain or compressed; - is standard input")
    _cache_options(parser)
    add_saved_trace_options(parser.add_argument_group("saved trace").add_argument)


def _trace(options: argparse.Namespace) -> None:
    """Run a program under Valgrind and write its exact cache misses, window by window."""
    suit_the_engine()

    program, cache = parse_program(options, "trace"), CacheSettings.parse(given(options, CacheSettings.model_fields))

    _check_report(options, program.paths())
    _summarise(trace(program, options.output, cache, options.tracer), options)


def _misses(options: argparse.Namespace) -> None:
    """Write the exact cache misses of a saved trace: Lackey, Dinero, ChampSim, Pin or any columns of text."""
    suit_the_engine()

    cache = CacheSettings.parse(given(options, CacheSettings.model_fields))

    _check_report(options, [Path(options.trace)])
    facts = misses(options.trace, options.output, cache, options.format, options.allow_partial, options.layout)
    print(how_it_was_read(facts), file=sys.stderr)
    _summarise(facts, options)


def _check_report(options: argparse.Namespace, inputs: Iterable[Path]) -> None:
    """Before the trace, which may take hours."""
    if options.report:
        refuse_inputs(Path(options.report).parents, [Path(options.output)] * (not Path(options.output).is_dir()))
        check_folder(Path(options.report), CONTENTS, [Path(options.output), *inputs])


def _summarise(facts: dict[str, Any], options: argparse.Namespace) -> None:
    """On standard error, since standard output is the traced program's."""
    images = sorted(facts["processes"], key=lambda image: -image["instructions"])
    lines = [f"Wrote {options.output} in {facts['seconds']:.1f} s. {_ENDINGS.get(facts['stopped'], '')}".rstrip()]
    if len(images) > 1:
        lines.append(f"{len(images)} process images ran, each with caches of its own. A series uses the first below.")
    if skipped := facts["settings"]["skip_instructions"]:
        lines.append(f"These counts leave out the first {skipped:,} instructions of each process.")
    lines += [
        f"  process {image['process']} ({image['program']}): {image['instructions']:,} instructions,"
        f" {image['data_accesses']:,} data accesses"
        for image in images[:_LISTED_PROCESSES]
    ]
    if _FEW_WINDOWS <= (instructions := images[0]["instructions"]) < _FEW_WINDOWS * facts["settings"]["window"]:
        finer = 10 ** max(len(str(instructions)) - 4, 0)
        lines.append(
            f"Process {images[0]['process']} has under {_FEW_WINDOWS} whole windows, which show little over time:"
            f" --window {finer} would give {instructions // finer:,}."
        )
    print(*lines, sep="\n", file=sys.stderr)
    if options.report:
        with if_interrupted(f"{options.output} has no report yet"):
            print(announce(report(options.output, options.report), options.report), file=sys.stderr)
    else:
        command = shlex.join(
            ["perfcast", "report", options.output, "-o", f"{Path(options.output).with_suffix('')}-report"]
        )
        print(f"For the cache that it needs, and figures: {command}", file=sys.stderr)
