"""A report's blocks, sorted into the order in which they are read."""

from dataclasses import dataclass, field
from typing import Any

from perfcast.report.page.blocks import CAVEATS, Answer, Finding

_LONGEST_OPEN_TABLE = 8  # rows
_FEW_FIGURES = 4  # on a page, which are then all shown
_TALLEST_OPEN_FIGURE = 700  # pixels


@dataclass
class Section:
    title: str
    anchor: str
    findings: list[Finding] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    evidence: list[dict[str, Any]] = field(default_factory=list)  # text, tables and drawn figures


@dataclass
class Outline:
    opening: dict[str, list[Answer]] = field(default_factory=dict)  # those before the first heading, by topic
    sections: list[Section] = field(default_factory=list)
    caveats: list[Answer] = field(default_factory=list)

    def start(self, title: str) -> None:
        self.sections.append(Section(title, f"part{len(self.sections) + 1}"))

    @property
    def current(self) -> Section:
        if not self.sections:
            self.start("Details")
        return self.sections[-1]

    def add(self, answer: Answer) -> None:
        if answer.topic == CAVEATS:
            answers = self.caveats
        elif self.sections:
            answers = self.sections[-1].answers
        else:
            answers = self.opening.setdefault(answer.topic, [])
        if answer not in answers:
            answers.append(answer)

    def fold(self) -> None:
        """Long tables are folded. So, on a page with many figures, are tall ones and all but a section's first."""
        figures = [[part for part in section.evidence if part["kind"] == "figure"] for section in self.sections]
        are_many = sum(map(len, figures)) > _FEW_FIGURES
        for section, of_section in zip(self.sections, figures, strict=True):
            for place, figure in enumerate(of_section):
                figure["is_folded"] = are_many and (place > 0 or figure["height"] > _TALLEST_OPEN_FIGURE)
            for part in section.evidence:
                if part["kind"] == "table":
                    part["is_folded"] = len(part["frame"]) > _LONGEST_OPEN_TABLE
