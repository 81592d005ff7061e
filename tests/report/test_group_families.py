"""Many comparisons of groups at once, on scores whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind, ttest_rel

from perfcast.report.cache import every_series
from perfcast.report.forecast.group_differences import Family, blocks, comparisons
from perfcast.report.page.blocks import Finding
from report.made_up_study import ALIKE, AS_PUBLISHED, JAVA, WOBBLE, study

MODES = [group for group in AS_PUBLISHED if group.startswith("Java")]


def noise(rng):
    return {
        group: pd.Series(rng.normal(size=5), [f"{group[0]}{place}" for place in range(5)]) for group in AS_PUBLISHED
    }


def finding(groups):
    (found,) = (block for block in blocks(*study(lstm=groups)) if isinstance(block, Finding))
    return found


def test_each_family_is_widened_for_its_own_size():
    groups = noise(np.random.default_rng(0))
    found = list(comparisons(groups, MODES))
    assert [each.family for each in found] == [Family.OTHERS, *[Family.JAVA] * 3, *[Family.ACROSS] * 6]
    for each, count in zip(found, [1, *[3] * 3, *[6] * 6], strict=True):
        pair = groups[each.first], groups[each.second]
        test = ttest_rel(*pair) if each.family == Family.JAVA else ttest_ind(*pair, equal_var=False)
        assert (each.gap.low, each.gap.high) == pytest.approx(test.confidence_interval(1 - 0.05 / count))


def test_noise_seldom_gives_a_family_a_difference():
    rng = np.random.default_rng(0)
    wrong = [{each.family for each in comparisons(noise(rng), MODES) if each.winner} for _ in range(400)]
    assert all(np.mean([family in families for families in wrong]) < 0.075 for family in Family)


def test_the_finding_answers_the_papers_questions_first():
    found = finding(dict(reversed(AS_PUBLISHED.items())))
    assert found.text == (
        "Among the programs traced here, Fortran is more predictable than C; Java compiled is more predictable than"
        " Java interpreted and Java mixed, and Java interpreted is more predictable than Java mixed; a difference is"
        " clear in 1 of 6 comparisons between a Java group and one outside Java."
    )
    assert "outside Java hold together with 95% confidence. So, separately, do those among the Java" in found.note


def test_also_where_nothing_is_clear():
    found = finding(ALIKE)
    assert found.verdict == "Can't tell"
    assert "no clear difference between C and Fortran; there is no clear difference among Java mixed, " in found.text
    assert "clear in none of 6" in found.text


def test_a_family_with_too_few_programs_is_not_said_to_be_alike():
    text = finding(AS_PUBLISHED | dict.fromkeys(MODES, JAVA[:4])).text
    assert text.endswith("than C. This run can't tell for a group of fewer than 5 programs.")


def test_of_many_languages_only_the_papers_are_named():
    text = finding({name: WOBBLE - place for place, name in enumerate(["Go", "Rust", "Fortran", "Ada", "C"])}).text
    assert "here, Fortran is more predictable than C, and a difference is clear in 10 of 10 comparisons" in text


def test_the_other_series_show_no_comparison_across_families():
    scores, *rest = study(lstm=AS_PUBLISHED)
    (table,) = every_series.blocks(scores.assign(stream="data", line_bytes=64), *rest)
    assert [name for name in table.frame if " less " in name] == [
        "C less Fortran",
        "Java mixed less Java interpreted",
        "Java mixed less Java compiled",
        "Java interpreted less Java compiled",
    ]
