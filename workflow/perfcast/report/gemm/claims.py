"""Each claim of Spillinger et al., and whether it holds on this machine. docs/gemm.md lists the rules."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from perfcast.gemm.levelling import LEVEL
from perfcast.report.gemm import published, sentences
from perfcast.report.page.blocks import CAVEATS, Answer, Block
from perfcast.report.page.claims import Claim, Verdict, claims_table
from perfcast.report.page.numbers import interval, percent
from perfcast.selection.evaluation import Estimate

_WORTHWHILE_GAIN = 0.01
_FAIR_SHARE = 0.25  # of shapes, for an algorithm that isn't dominated
_TOO_FEW = "Too few test shapes"
_RULES = (
    "A claim holds if our whole 95% interval, in brackets, is on its side, and doesn't hold if all of it is on the"
    " other. The training size and the largest gap have no interval, and are judged as they stand. Where the paper"
    " has a figure for each machine, the claim takes the weakest. The intervals allow for the"
    " draw of shapes and the noise in their timings, but not for training again or for judging many claims at once."
    " Noise also lowers the accuracy and raises the loss of even a perfect selector. The paper used MKL on 24 to 40"
    " cores with sizes from 64 to 4096, so a claim that doesn't hold here may still be true there."
)

type Metrics = Mapping[str, Any]


def _above(estimate: Estimate, bar: float) -> Verdict:
    return Verdict.all_above([(estimate["low"], estimate["high"])], bar) if estimate else Verdict.UNKNOWN


def _below(estimate: Estimate, bar: float) -> Verdict:
    return Verdict.all_above([(-estimate["high"], -estimate["low"])], -bar) if estimate else Verdict.UNKNOWN


def _shown(estimate: Estimate, what: str = "") -> str:
    return f"{interval(estimate)}{what}" if estimate else _TOO_FEW


def _only_if(is_telling: bool, reason: str, claim: Claim) -> Claim:
    """A bar that is met for a trivial reason confirms nothing."""
    if is_telling or claim.verdict != Verdict.HOLDS:
        return claim
    return claim._replace(ours=f"{claim.ours}, but {reason}", verdict=Verdict.UNKNOWN)


def _gains(found: Metrics, selection: Metrics, blas: str) -> Iterator[Claim]:
    gain = selection["gain_over_single_best"] if selection["has_enough_instances"] else None
    yield Claim(
        f"Choosing is at least {_WORTHWHILE_GAIN:.0%} faster than always using either algorithm",
        "On all three machines",
        _shown(gain, f" over {selection['single_best']}, the harder to beat, as a geometric mean"),
        _above(gain, _WORTHWHILE_GAIN),
    )
    for name, rival in (("vs_carma", "CARMA"), ("vs_blas", blas)):
        least = min(published.WEIGHTED[name])
        yield Claim(
            f"Choosing gains at least {least}% over always using {rival}",
            published.span(name),
            _shown(found[name]),
            _above(found[name], least / 100),
        )


def _quality(found: Metrics, selection: Metrics) -> Iterator[Claim]:
    least, most = min(published.WEIGHTED["accuracy"]), max(published.WEIGHTED["loss_under_best"])
    accuracy = Claim(
        f"The SVM picks the faster algorithm on at least {least}% of shapes",
        published.span("accuracy"),
        _shown(found["accuracy"]),
        _above(found["accuracy"], least / 100),
    )
    reason = f"always picking the commoner winner gets {percent(found['fixed_accuracy'])}"
    yield _only_if(found["has_learned"], reason, accuracy)
    loss = Claim(
        f"The SVM loses at most {most}% to a perfect choice",
        published.span("loss_under_best"),
        _shown(found["loss_under_best"]),
        _below(found["loss_under_best"], most / 100),
    )
    yield _only_if(selection["worthwhile"], f"always using {selection['single_best']} may do about as well", loss)


def _weighting(found: Metrics) -> Claim:
    losses = zip(published.UNWEIGHTED["loss_under_best"], published.WEIGHTED["loss_under_best"], strict=True)
    theirs = [unweighted - weighted for unweighted, weighted in losses]
    ours = sentences.points(found["loss_saved"]) if found["loss_saved"] else _TOO_FEW
    return Claim(
        "The weighted SVM comes closer to a perfect choice than the unweighted one",
        f"{min(theirs):+.1f} to {max(theirs):+.1f} percentage points",
        ours if found["disagreements"] else "They choose alike on every test shape",
        _above(found["loss_saved"], 0),
    )


def few_shapes(metrics: Metrics) -> Claim:
    found, (fewest, most) = metrics["evidence"]["levelling"], published.SHAPES_TO_LEVEL_OFF
    needed, is_level = found["training_shapes"], found["state"] == LEVEL
    if needed is None:
        ours = "The SVM isn't clearly more accurate than always picking the commoner winner"
    elif is_level:
        ours = f"About {needed:,} of {metrics['training_shapes']:,}"
    else:
        ours = f"Still rising beyond half of {metrics['training_shapes']:,}"
    return Claim(
        f"Accuracy levels off by {most} training shapes",
        f"{fewest} to {most} of 1,000",
        ours,
        Verdict.of(is_level and needed <= most, needed is not None and needed > 2 * most),
    )


def _mistakes(metrics: Metrics) -> Iterator[Claim]:
    found, weighted = metrics["evidence"], metrics["weighted"]
    extra, near = found["extra_lead_when_right"], found["mistakes_near_boundary"]
    count = f"{found['mistakes']:,} of {metrics['test_shapes']:,} choices are mistakes"
    ours = f"Too few of one kind: {count}"
    if extra:
        ours = (
            f"They cost {percent(weighted['misclassification_error'])} and gain {percent(weighted['correct_gain'])}."
            f" The winner's lead on right choices, less that on mistakes, is {sentences.points(extra)}"
        )
    yield Claim(
        "Mistakes cost less than right choices gain",
        f"They cost {published.span('misclassification_error')} and gain {published.span('correct_gain')}",
        ours,
        _above(extra, 0),
    )
    yield Claim(
        "Most mistakes lie near the SVM's decision boundary",
        "Seen in plots",
        f"{interval(near)} are in the nearest third of test shapes"
        if near
        else f"Too few mistakes, or no boundary among the test shapes: {count}",
        _above(near, 0.5),
    )


def _regions(found: Metrics) -> Iterator[Claim]:
    balance = Claim(
        f"Neither algorithm dominates, taken as each winning {_FAIR_SHARE:.0%} of shapes or more",
        "On all three machines, with no figure",
        _shown(found["rarer_winner"], " of test shapes go to the rarer winner"),
        _above(found["rarer_winner"], _FAIR_SHARE),
    )
    yield _only_if(found["has_learned"], "the SVM can't predict which, so they may be noise", balance)
    curved, long_k = found["accuracy_over_flat_boundary"], found["long_k"]
    yield Claim(
        "The boundary between winners is curved, so an SVM predicts them better than a plane does",
        "Seen in plots",
        f"{sentences.points(curved)} of accuracy, for the unweighted SVM over logistic regression"
        if curved
        else f"{_TOO_FEW}, or one winner on every training shape",
        _above(curved, 0),
    )
    yield Claim(
        "CARMA wins most shapes with large k and small m and n",
        "On all three machines, seen in plots",
        f"{interval(long_k['carma_wins'])} of {long_k['shapes']:,} such shapes, and"
        f" {percent(long_k['carma_wins_elsewhere'])} of the rest"
        if long_k["carma_wins"]
        else f"Too few such shapes ({long_k['shapes']})",
        _above(long_k["carma_wins"], 0.5),
    )


def _largest_gap(gap: Metrics, blas: str) -> Claim:
    greatest = gap["greatest_timed"]["carma"]
    confirmed = gap["ratio"] if gap["winner"] == "carma" else None
    ours = f"{greatest:.2f}x at most, as a plain maximum that noise inflates"
    return Claim(
        f"On some shape CARMA is {published.LARGEST_GAP}x as fast as {blas}",
        f"{published.LARGEST_GAP}x, on one machine of three",
        f"{confirmed:.2f}x on trials that didn't pick the shape, and {ours}" if confirmed else ours,
        Verdict.of(min(confirmed or 0, greatest) >= published.LARGEST_GAP, greatest < published.LARGEST_GAP),
    )


def claims(metrics: Metrics, selection: Metrics, blas: str) -> list[Claim]:
    """`metrics` are one precision's, and `selection` is the evaluation that the pair's finding rests on."""
    found = metrics["evidence"]
    return [
        *_gains(found, selection, blas),
        *_quality(found, selection),
        _weighting(found["weighting"]),
        few_shapes(metrics),
        *_mistakes(metrics),
        *_regions(found),
        _largest_gap(found["largest_gap"], blas),
        Claim(
            "The winners differ between machines",
            "Seen in plots",
            "This table is of one machine. A report on several scores each one's selector on the others",
            Verdict.UNKNOWN,
        ),
    ]


def blocks(metrics: Metrics, selection: Metrics, blas: str, setting: str, prefix: str) -> Iterator[Block]:
    rows = claims(metrics, selection, blas)
    counts = Counter(row.verdict for row in rows)
    tally = ", ".join(f'"{verdict}" for {counts[verdict]}' for verdict in Verdict)
    answers = [
        sentences.largest_gap(metrics["evidence"]["largest_gap"], blas, setting),
        sentences.levelling(metrics),
        sentences.weighting(metrics),
    ]
    text = f"Of the paper's {len(rows)} claims in the table below, the verdict is {tally}."
    yield Answer("The paper's claims", text, answers, is_detail=True)
    if metrics["variation"] is None:
        text = f"{blas} and CARMA had one trial a shape, so their timing noise is unknown. Noise lowers the SVM's"
        yield Answer(CAVEATS, f"{text} accuracy, and raises its loss and the largest gap.")
    yield _RULES
    yield claims_table(f"{prefix}-claims", f"{setting}which of the paper's claims hold?", rows)
