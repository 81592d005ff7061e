"""What makes a program predictable, as a finding."""

from collections import Counter

import pandas as pd

from perfcast.phases.correlation import FEWEST_PROGRAMS
from perfcast.report.cache.surprise import EASIER, HARDER, UNCLEAR, verdict
from perfcast.report.cache.traits import SEED_WARNING, TRAITS, clearly_related, estimate, relation
from perfcast.report.page.blocks import Finding
from perfcast.report.page.exhibit import Exhibit, Row
from perfcast.report.page.numbers import plain

_QUESTION = "What makes a program predictable?"


def _on_traits(correlations: pd.DataFrame) -> str:
    programs, tried = correlations.programs.max(), correlations.correlation.count()
    if programs < FEWEST_PROGRAMS:
        return (
            f"This run can't tell which traits go with predictable miss rates, as that takes {FEWEST_PROGRAMS} programs"
            f" and it has {programs}."
        )
    clear = [
        f'{"higher" if found.low > 0 else "lower"} values of "{TRAITS[found.trait][0]}"'
        for found in clearly_related(correlations).itertuples()
    ]
    if clear:
        return (
            f"Among the {programs} programs here, the more predictable tend to have {' and '.join(clear)}, though that"
            " shows no cause."
        )
    return (
        f"Among the {programs} programs here, none of {tried} traits clearly goes with predictable miss rates, though"
        " that doesn't rule one out."
    )


def _on_phases(verdicts: Counter[str]) -> str:
    if not (judged := sum(verdicts[each] for each in (HARDER, EASIER, UNCLEAR))):
        return ""
    text = f" Of {judged} workload{'s' * (judged > 1)} with enough changes of phase to judge, those changes are clearly"
    text += f" harder to forecast than the rest in {verdicts[HARDER] or 'none'}"
    return text + f", and easier in {verdicts[EASIER]}" * bool(verdicts[EASIER]) + "."


def finding(splits: pd.DataFrame, correlations: pd.DataFrame, model: str) -> Finding:
    """`splits` are as for `surprise_blocks`. There are none if no trace says which code ran."""
    verdicts = Counter(verdict(split) for _, split in splits.iterrows())
    text, note = _on_traits(correlations) + _on_phases(verdicts), f"These are {model}'s forecasts."
    if verdicts:
        note += " A phase is a part of a run that uses a similar mix of functions. Each workload is judged alone, with"
        note += " 95% confidence, so among many a few may differ by chance."
    if correlations.correlation.count():
        note += (
            " A rank correlation is 1 if a trait puts the programs in order of predictability, and -1 if in reverse."
        )
        note += " The intervals in brackets hold together with about 95% confidence."
    elif verdicts:
        rows = [Row([name, plain(count)]) for name, count in verdicts.most_common()]
        return Finding(_QUESTION, text, Exhibit(["Changes of phase", "Workloads"], rows), note)
    rows = [
        Row([TRAITS[found.trait][0], estimate(found) or "", relation(found)])
        for _, found in correlations[correlations.programs > 0].iterrows()
    ]
    caution = SEED_WARNING.strip() * ("phase_windows" in {*clearly_related(correlations).trait})
    return Finding(_QUESTION, text, Exhibit(["Trait", "Rank correlation", "Verdict"], rows), note, caution=caution)
