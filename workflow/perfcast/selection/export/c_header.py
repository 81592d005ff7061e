"""A selector's tree as a header for C99 and C++."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence

from perfcast.errors import PerfcastError
from perfcast.output.c_strings import c_string
from perfcast.selection.distilled import Distilled
from perfcast.selection.export.comment import comment_lines
from perfcast.selection.export.expressions import comparison
from perfcast.selection.export.identifiers import identifier, identifiers
from perfcast.selection.rule_tree import Branch, Comparison, HasLabel, Question, Tree, label_questions, used_features

# The keywords of C23 and C++26, and the macros of compilers and standard headers that are in lower case.
_RESERVED = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl
    concept const consteval constexpr constinit const_cast continue contract_assert co_await co_return co_yield decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int
    long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using virtual
    void volatile wchar_t while xor xor_eq
    complex errno far i386 imaginary interface isnan linux math_errhandling near noreturn pixel small
    stderr stdin stdout strcmp sun unix vector
"""
_MATCH = """static inline int {prefix}_is(const char *given, const char *label) {{
    return given && given[0] == label[0] && strcmp(given, label) == 0;
}}
"""
_MATCH_IN_ANY_CASE = """static inline int {prefix}_is(const char *given, const char *label) {{
    if (!given) return 0;
    for (; *label; given++, label++)
        if ((*given >= 'A' && *given <= 'Z' ? *given - 'A' + 'a' : *given) != *label) return 0;
    return !*given;
}}
"""


def _condition(question: Question, variables: Mapping[str, str], prefix: str) -> str:
    if isinstance(question, Comparison):
        return comparison(question, variables)
    if isinstance(question, HasLabel):
        return f"{prefix}_is({variables[question.feature]}, {c_string(question.label)})"
    return f"!isnan({variables[question.number]})"


def _statements(tree: Tree, variables: Mapping[str, str], constants: Sequence[str], prefix: str) -> Iterator[str]:
    while isinstance(tree, Branch):
        start = f"if ({_condition(tree.question, variables, prefix)})"
        if isinstance(tree.yes, Branch):
            yield f"{start} {{"
            yield from (f"    {line}" for line in _statements(tree.yes, variables, constants, prefix))
            yield "}"
        else:
            yield f"{start} return {constants[tree.yes]};"
        tree = tree.no
    yield f"return {constants[tree]};"


def _listed(start: str, items: Sequence[str], end: str) -> str:
    """On one line if they fit, or else on one each."""
    line = start + ", ".join(items) + end
    return (
        line
        if len(line) <= 100
        else f"{start.rstrip()}\n" + textwrap.indent(",\n".join(items), "    ") + f"\n{end.lstrip()}"
    )


def source(distilled: Distilled, stem: str, signature: str) -> str:
    """What it defines is named after `stem`. `signature` is the comment's last line."""
    if not (prefix := identifier(stem))[:1].isalpha():
        raise PerfcastError(f"the header's functions are named after it, so {stem} must start with a letter")
    reserved, used = {*_RESERVED.split(), f"{prefix}_is"}, used_features(distilled.tree)
    variables = identifiers((feature.name for feature in distilled.parameters), "feature", reserved)
    names = identifiers(distilled.algorithms, "algorithm", ())
    constants = [f"{prefix}_{names[name]}".upper() for name in distilled.algorithms]
    parameters = [
        ("double " if feature.labels is None else "const char *") + variables[feature.name]
        for feature in distilled.parameters
    ]
    match = _MATCH_IN_ANY_CASE if distilled.ignores_case else _MATCH
    usage = (
        f"{prefix}_choose returns an index into {prefix}_names. An unknown number is NAN, which -ffast-math doesn't"
        " honour. An unknown label is NULL."
    )
    comment = [f" * {line}".rstrip() for line in (*comment_lines(distilled, usage), "", signature)]
    body = [f"(void){variable};" for name, variable in variables.items() if name not in used]
    body += _statements(distilled.tree, variables, constants, prefix)
    guard = f"PERFCAST_EXPORTED_{prefix.upper()}_H"
    lines = [
        *("/*", *comment, " */", f"#ifndef {guard}", f"#define {guard}", ""),
        *("#include <math.h>", "#include <string.h>", ""),
        _listed("enum { ", constants, " };"),
        _listed(f"static const char *const {prefix}_names[] = {{", [*map(c_string, distilled.algorithms)], "};"),
        "",
        *[match.format(prefix=prefix)] * bool(label_questions(distilled.tree)),
        _listed(f"static inline int {prefix}_choose(", parameters or ["void"], ") {"),
        *(f"    {line}" for line in body),
        *("}", "", "#endif", ""),
    ]
    return "\n".join(lines)
