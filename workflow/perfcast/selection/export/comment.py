"""The comment that opens an exported file."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from perfcast.selection.distilled import Distilled, Estimate, Feature, HeldOut
from perfcast.selection.domain import number_text
from perfcast.selection.rule_tree import leaves, used_features

_WIDTH = 96
_MOST_LABELS = 64


def _quoted(text: str) -> str:
    """In ASCII on one line, and with nothing that could end a C comment, open one, or be a trigraph."""
    return json.dumps(text).replace("*/", "*\\/").replace("/*", "/\\u002a").replace("??", "?\\u003f")


def _values(feature: Feature) -> str:
    if feature.range:
        text = " to ".join(
            dict.fromkeys(number_text(end if end.is_integer() else float(f"{end:.6g}")) for end in feature.range)
        )
    else:
        labels = feature.labels or []
        text = ", ".join([*map(_quoted, labels[:_MOST_LABELS]), *["and others"] * (len(labels) > _MOST_LABELS)])
    return (
        text or ("values that are not recorded" if feature.labels is None else "too many labels to list")
    ) + ", or unknown" * feature.has_missing


def _caveats(scores: HeldOut) -> Iterator[str]:
    """What the figures rest on. The report says the same of its own."""
    if scores.is_sweep:
        yield "The gain's interval is for these very instances, timed again."
    if scores.failed_runs:
        yield f"Failed runs ({scores.failed_runs:,}) count with a tenfold penalty."
    if count := scores.unmeasured_cells:
        yield f"Results that were not measured ({count:,}) are estimated, or count as the instance's worst if chosen."
    if names := scores.timed_on_part_of_the_range:
        yield f"The gain leaves aside what was measured on only part of the range: {', '.join(map(_quoted, names))}."


def worth(distilled: Distilled) -> Iterator[str]:
    """Sentences on how well the tree chooses."""
    if not (scores := distilled.held_out):
        yield "Its loss was not measured, as an earlier version trained the selector. Train it again to learn that."
        return
    if not scores.has_enough_instances:
        yield "There were too few distinct instances to tell what it loses, or whether choosing is worth it."
        return

    def amount(estimate: Estimate) -> str:
        form = "z.3g" if scores.measure else "z.1%"
        return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"

    of_what = "of the speed" if scores.objective == "relative" else "of its total time"
    of_what = f"in mean {_quoted(scores.measure)}" if scores.measure else of_what
    how = f"by {scores.folds}-fold cross-validation over" if scores.folds > 1 else "on"
    basis = "" if scores.measure else " as a geometric mean" if scores.objective == "relative" else " in total time"
    yield (
        f"Held-out loss, {how} {scores.held_out_instances:,} instances, with 95% intervals: the tree loses"
        f" {amount(scores.loss_under_oracle)} {of_what} to a perfect choice, and the full selector"
        f" {amount(scores.selector_loss_under_oracle)}. The tree's gain over always using"
        f" {_quoted(scores.single_best)}, the single algorithm that is hardest to beat, is"
        f" {amount(scores.gain_over_single_best)}{basis}."
    )
    yield from _caveats(scores)
    if not scores.worthwhile:
        yield "That does not show that choosing is worth it."
    if not distilled.is_within_tolerance:
        yield "The tree's size is limited, so it follows the full selector less closely than exported trees usually do."


def _paragraphs(distilled: Distilled, usage: str) -> Iterator[str]:
    rules = sum(1 for _ in leaves(distilled.tree))
    yield f"A choice of algorithm by {rules} rule{'s' * (rules > 1)}, which perfcast distilled from a trained selector."
    if any(feature.labels is not None for feature in distilled.parameters):
        usage += " Labels must be spelt as in training, " + (
            "though A to Z may be in either case." if distilled.ignores_case else "in the same letter case."
        )
    yield usage
    source = f"The timings are from {_quoted(distilled.source)}. " if distilled.source else ""
    place = f"They were measured on {_quoted(distilled.measured_on)}." if distilled.measured_on else ""
    place = place or "The machine that was timed is not recorded."
    yield f"{source}{place} Another machine may favour other algorithms."
    yield " ".join(worth(distilled))
    yield "It was trained on these values. Outside them its choice is a guess."


def _wrapped(text: str, **indents: Any) -> list[str]:
    """Only at spaces, so that a name stays whole."""
    return textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False, **indents)


def comment_lines(distilled: Distilled, usage: str) -> list[str]:
    """Users' text starts on the fourth line at the earliest, where it can't be taken to declare an encoding."""
    lines = [line for text in _paragraphs(distilled, usage) for line in ("", *_wrapped(text))][1:]
    used = used_features(distilled.tree)
    for feature in distilled.features:
        remark = "" if feature.name in used else " (never varied)" if feature.is_fixed else " (no rule uses it)"
        text = f"{_quoted(feature.name)}: {_values(feature)}{remark}"
        lines += _wrapped(text, initial_indent="  ", subsequent_indent="      ")
    return lines
