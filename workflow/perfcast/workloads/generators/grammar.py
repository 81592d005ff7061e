"""The grammar of a command language as large as a dialect of SQL, for ANTLR."""

import random
from pathlib import Path

from perfcast.workloads.generators.names import words

_EXPRESSIONS = r"""
expression
    : '(' expression ')' | NAME '(' (expression (',' expression)*)? ')' | expression '.' NAME | '-' expression
    | <assoc=right> expression '^' expression | expression ('*' | '/') expression | expression ('+' | '-') expression
    | expression ('<' | '=' | '>') expression | NAME | NUMBER | TEXT ;
NAME : [a-zA-Z_] [a-zA-Z_0-9]* ;
NUMBER : [0-9]+ ('.' [0-9]+)? ;
TEXT : '"' (~["\\] | '\\' .)* '"' ;
COMMENT : '#' ~[\n]* -> channel(HIDDEN) ;
SPACE : [ \t\r\n]+ -> skip ;
"""
_ELEMENTS = (
    *("{keyword}", "{keyword}?", "({keyword} | {other})", "{keyword} '=' expression", "NAME", "TEXT"),
    *("{clause}", "{clause}?", "({keyword} {clause})*", "'(' {clause} (',' {clause})* ')'"),
)


def _rule(rng: random.Random, name: str, keywords: list[str], clauses: list[str]) -> str:
    """Each alternative starts with a keyword, so none is empty or left-recursive."""
    alternatives = []
    for first in rng.sample(keywords, rng.choice((1, 1, 2, 3, 6))):
        rest = (
            element.format(keyword=rng.choice(keywords), other=rng.choice(keywords), clause=rng.choice(clauses))
            for element in rng.choices(_ELEMENTS, k=rng.randint(1, 6))
        )
        alternatives.append(" ".join([first, *rest]))
    return f"{name}\n    : " + "\n    | ".join(alternatives) + " ;"


def grammar(folder: Path, scale: float) -> None:
    """Commands.g4, in which statements are made of keywords, expressions and shared clauses."""
    rng, count = random.Random(0), max(12, round(600 * scale))
    names = words(rng, count)
    keywords = [name.upper() for name in names[: count // 2]]
    statements = [f"{name}Statement" for name in names[: count // 4]]
    clauses = [f"{name}Clause" for name in names[count // 4 :]]
    lines = ["grammar Commands;", "script : (statement ';')* EOF ;", f"statement : {' | '.join(statements)} ;"]
    lines += [_rule(rng, name, keywords, clauses) for name in statements]
    lines += [_rule(rng, name, keywords, ["expression", *clauses[:place]]) for place, name in enumerate(clauses)]
    lines += [f"{keyword} : '{keyword.lower()}' ;" for keyword in keywords]
    (folder / "Commands.g4").write_text("\n".join(lines) + _EXPRESSIONS)
