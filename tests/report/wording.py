"""What a report's blocks say, as one line of text."""

from perfcast.report.page.blocks import Answer, Finding


def _texts(block):
    if isinstance(block, Answer):
        yield from (block.text, *block.items)
    elif isinstance(block, Finding):
        yield block.text
        yield from (f"[{' | '.join(map(str, row.cells))}]" for row in (block.exhibit.rows if block.exhibit else ()))
        yield block.note


def said(blocks):
    """A row of a finding's table reads "[gzip | 1.13]"."""
    return " ".join(text for block in blocks for text in _texts(block))
