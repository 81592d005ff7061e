"""What C and Python write alike."""

from collections.abc import Mapping

from perfcast.selection.rule_tree import Comparison


def comparison(question: Comparison, variables: Mapping[str, str]) -> str:
    """The products are formed in the order of `Comparison.holds`, so that they round as its do."""
    factors, divisors = (" * ".join(variables[name] for name in names) for names in question.term)
    limit = repr(question.limit).removesuffix(".0")
    return f"{factors} {question.relation} {limit}" + f" * {divisors}" * bool(divisors)
