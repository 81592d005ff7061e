"""A report's findings, advice and caveats as plain text."""

import textwrap
from collections.abc import Iterator, Sequence

from perfcast.report.page.blocks import CAVEATS, Answer, Finding
from perfcast.report.page.exhibit import Exhibit
from perfcast.report.page.outline import Outline

_WIDTH = 100
_WIDEST_COLUMN = 72  # a longer cell pushes the rest of its own row along, and no other


def wrapped(text: str, lead: str = "  ") -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False)


def _aligned(exhibit: Exhibit) -> Iterator[str]:
    columns = []
    for place, name in enumerate(exhibit.columns):
        texts = [name, *(str(row.cells[place]) for row in exhibit.rows)]
        width = min(max(map(len, texts)), _WIDEST_COLUMN)
        columns.append([text.rjust(width) if exhibit.is_numeric(place) else text.ljust(width) for text in texts])
    return (f"    {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True))


def _finding(finding: Finding) -> Iterator[str]:
    yield wrapped(f"{finding.question} {finding.verdict}." if finding.verdict else finding.question)
    yield wrapped(finding.text)
    if finding.caution:
        yield wrapped(finding.caution)
    if finding.exhibit:
        yield from ("", *_aligned(finding.exhibit), "")
    if finding.note:
        yield wrapped(finding.note)


def _answer(answer: Answer) -> Iterator[str]:
    yield wrapped(answer.text)
    yield from (wrapped(item, "  - ") for item in answer.items)
    yield from (f"      {line}" for line in (answer.terminal_code or answer.code).splitlines())


def _part(title: str, findings: Sequence[Finding], answers: Sequence[Answer]) -> str:
    paragraphs = [
        *("\n".join(_finding(finding)).rstrip() for finding in findings),
        "\n".join(line for answer in answers if not answer.is_detail for line in _answer(answer)),
    ]
    body = "\n\n".join(filter(None, paragraphs))
    return body and f"{title}\n{body}\n"


def summary(outline: Outline) -> str:
    parts = [
        *(_part(topic, [], answers) for topic, answers in outline.opening.items()),
        *(_part(section.title, section.findings, section.answers) for section in outline.sections),
        _part(CAVEATS, [], outline.caveats),
    ]
    return "\n".join(filter(None, parts))
