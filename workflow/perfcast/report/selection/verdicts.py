"""Whether selection is worth it, in plain words. Each sentence must be true for someone who reads it alone."""

from collections.abc import Iterator
from typing import Any

from perfcast.output.name_lists import listed
from perfcast.report.page.blocks import Answer
from perfcast.report.page.numbers import Number, interval, plain_interval
from perfcast.results.redaction import redacted
from perfcast.selection.domain import number_text

_NEGLIGIBLE_GAIN, _CLEAR_GAIN = 0.01, 0.05
_FEW_INSTANCES = 30  # on which a selector may find nothing although there is much to find
_MOST_RULES, _RULES_OF_MANY = 6, 4  # that are all listed, and that stand for a larger tree
YES, NO, UNCLEAR, TOO_EARLY = "Yes", "No", "Can't tell", "Too early to tell"


def led(setting: str, text: str) -> str:
    """A sentence that starts with `setting`, such as "In float64, ", if there is one."""
    return setting + text if setting else text[0].upper() + text[1:]


def amount(metrics: dict[str, Any], estimate: dict[str, float]) -> Number:
    """A gain or a loss. Those of a measure of quality are in its own unit."""
    return plain_interval(estimate) if metrics.get("quality") else interval(estimate)


def _basis(metrics: dict[str, Any]) -> str:
    """What a gain is measured on."""
    count, sweep = metrics["held_out_instances"], metrics.get("sweep")
    over = f"{count:,} held-out instances"
    if sweep:
        over = f"the {sweep['distinct_values']} values of {sweep['feature']} that were timed"
        over += f", in {len(sweep['lines'])} settings" * (len(sweep["lines"]) > 1)
    text = f"{'as a geometric mean' if metrics['objective'] == 'relative' else 'in total time'} over {over}"
    if quality := metrics.get("quality"):
        text = f"in mean {quality['measure']} over {over}"
    if metrics["failed_runs"]:
        text += ", with a tenfold penalty for each failed run"
    if partly := metrics["timed_on_part_of_the_range"]:
        text += f", and leaving aside {listed(partly)}, timed on only part of the range"
    if gaps := metrics["algorithms"][metrics["single_best"]]["unmeasured"]:
        result = "result" if quality else "time"
        text += f", with {metrics['single_best']}'s {result} estimated on the {gaps:,} that lack one"
    return text


def _is_unclear(metrics: dict[str, Any]) -> bool:
    """Whether a gain that is worth having may be there, although none is shown."""
    gain, headroom = metrics["gain_over_single_best"], metrics["single_best_loss_under_oracle"]["value"]
    if metrics.get("quality"):  # nothing says how much of it is worth having
        return gain["high"] > 0 or headroom > 0
    if metrics.get("sweep"):
        may_have_missed = len(metrics["regions"]) > 1 and headroom >= _NEGLIGIBLE_GAIN
    else:
        may_have_missed = metrics["held_out_instances"] < _FEW_INSTANCES and headroom >= _CLEAR_GAIN
    return gain["value"] >= _NEGLIGIBLE_GAIN or gain["high"] >= _CLEAR_GAIN or may_have_missed


def verdict(metrics: dict[str, Any]) -> str:
    """Whether selection pays."""
    if not metrics["has_enough_instances"]:
        return TOO_EARLY
    return YES if metrics["worthwhile"] else UNCLEAR if _is_unclear(metrics) else NO


def gain(metrics: dict[str, Any], setting: str = "") -> str:
    best, size, basis = metrics["single_best"], amount(metrics, metrics["gain_over_single_best"]), _basis(metrics)
    faster, timings = ("better", "results") if metrics.get("quality") else ("faster", "timings")
    rival = f"always using {best}, the single algorithm that is hardest to beat"
    if not metrics["has_enough_instances"]:
        count = metrics["distinct_instances"]
        what = f"values of {metrics['sweep']['feature']}" if metrics.get("sweep") else "distinct instances to test on"
        text = f"it is too early to tell whether selection pays, with only {count:,} {what}: time more."
    elif metrics["worthwhile"]:
        text = f"selection is {size} {faster} than {rival}, {basis}."
    elif _is_unclear(metrics):
        text = f"these {timings} can't tell whether selection pays: the estimate of its gain is {size} over {rival},"
        text += f" {basis}."
    else:
        text = f"selection isn't worth it on this evidence: use {best}. The estimate of selection's gain over it is"
        text += f" {size}, {basis}."
    return led(setting, text)


def _rule(region: dict[str, Any], fastest: str) -> str:
    conditions = redacted(region["where"])
    # Without brackets, "m ≤ 5 or unknown and n > 2" could be read in two ways.
    where = " and ".join(
        f"({each})" if each.endswith(" or unknown") and len(conditions) > 1 else each for each in conditions
    )
    share = f"the {fastest} on {region['fastest_on']:,} of {region['instances']:,}"
    if not region["instances"]:
        return f"the selector picks {region['algorithm']} where {where}, which no held-out instance tests"
    if 2 * region["fastest_on"] > region["instances"]:
        return f"use {region['algorithm']} where {where} ({share})"
    return f"no clear winner where {where} (the selector picks {region['algorithm']}, {share})"


def _remarks(metrics: dict[str, Any]) -> Iterator[str]:
    if count := metrics["unmeasured_choices"]:
        timed, worst = ("run", "worst result") if metrics.get("quality") else ("timed", "slowest time")
        yield f"Choices of the selector's that were never {timed} ({count:,}) count as their instance's {worst}."
    if count := metrics["instances_left_out"]:
        yield f"Instances with a time for one algorithm only are left out ({count:,})."
    if names := metrics["repeat_counters"]:
        yield f"Rows that differ only in {listed(names)} are taken as repeats of one instance."
    if names := metrics["grouped_despite"]:
        yield f"No effect of {listed(names)} shows, so instances that differ in nothing else were held out together."
    if quality := metrics.get("quality"):
        yield f"{'Higher' if quality['is_maximized'] else 'Lower'} values of {quality['measure']} are better."
    if metrics["is_from_rates"]:
        yield "The results are taken as rates, of which higher is better."


def selection(metrics: dict[str, Any], topic: str, setting: str = "") -> Iterator[Answer]:
    yield Answer(topic, gain(metrics, setting), is_detail=True)
    sentences = []
    if metrics["has_enough_instances"]:
        loss = metrics["loss_under_oracle"]
        text = (
            f"On those timings the selector loses {loss['value']:.1%}"
            if metrics["sweep"]
            else f"The selector loses {amount(metrics, loss)}"
        )
        text += " to a perfect choice"
        if floor := metrics["noise_floor"]:
            text += f", and picking what was fastest in a second timing loses {floor['value']:.1%}"
        sentences.append(text + ".")
    sentences += _remarks(metrics)
    has_rules = metrics["worthwhile"] or (metrics["sweep"] and _is_unclear(metrics))
    regions = [region for region in metrics["regions"] if region["where"] and has_rules]
    lead = "As a rule of thumb:" if metrics["worthwhile"] else "Taken alone, these timings suggest:"
    if len(regions) > _MOST_RULES and metrics["model"]["model"] != "crossovers":
        lead = f"As exported, the selector has {len(regions)} rules, of which these cover the most instances:"
        regions = sorted(regions, key=lambda region: -region["instances"])[:_RULES_OF_MANY]
    rules = [_rule(region, "best" if metrics.get("quality") else "fastest") for region in regions]
    if sentences or rules:
        yield Answer(topic, " ".join(sentences + [lead] * bool(rules)), rules)
    if rules and metrics["sweep"] and (switches := [line for line in metrics["sweep"]["lines"] if line["limits"]]):
        text = "The saved selector interpolates between the values that were timed, and switches as"
        text += f" {metrics['sweep']['feature']} passes about"
        items = [" and ".join(map(number_text, line["limits"])) for line in switches]
        if switches[0]["where"]:
            items = [
                f"{item} where {' and '.join(redacted(line['where']))}"
                for item, line in zip(items, switches, strict=True)
            ]
            yield Answer(topic, f"{text}:", items)
        else:
            yield Answer(topic, f"{text} {items[0]}.")
