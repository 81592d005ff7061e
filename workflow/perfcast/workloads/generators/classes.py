"""A Java library with documentation comments, for javac and javadoc."""

import random
from pathlib import Path

from perfcast.workloads.generators.names import sentence, words

_CLASSES_IN_A_PACKAGE = 12
# In these templates, a capital letter after $ stands for a further piece: I an int, B a boolean, T a String, L a list
# of them, S a statement and W a word. C is an earlier class, and N a number. V is a new variable, the same throughout
# its template.
_PIECES = {
    "I": ("($I + $I)", "$I * $I", "Math.max($I, $I)", "$T.length()", "($B ? $I : $I)", "counts.getOrDefault($T, $I)",
          "$L.stream().mapToInt(String::length).sum()", "new $C().weigh($I, $T)"),
    "B": ("$I < $I", "($B && $B)", "!($B || $B)", "$T.startsWith($T)", "$L.contains($T)", "counts.containsKey($T)"),
    "T": ("($T + $I)", "$T.trim()", 'String.join("$W", $L)', 'String.format("%s $W %d", $T, $I)',
          "Optional.ofNullable($T).map(String::toUpperCase).orElse($T)"),
    "L": ("List.of($T, $T)", "new ArrayList<>(counts.keySet())",
          "$L.stream().filter($V -> $V.length() > $N).sorted().collect(Collectors.toList())"),
    "S": ("total += $I;", "names.add($T);", "counts.merge($T, $I, Integer::sum);", "if ($B) {\n$S\n} else {\n$S\n}",
          "for (int $V = 0; $V < $I; $V++) {\ntotal ^= $V;\n$S\n}", "for (var $V : $L) {\nnames.remove($V);\n$S\n}",
          "try {\n$S\n$S\n} catch (IllegalStateException $V) {\nnames.add($V.getMessage());\n}",
          'switch ($T) {\ncase "$W" -> {\n$S\n}\ndefault -> {\n$S\n}\n}'),
}  # fmt: skip
_SMALLEST = {
    "I": ("size", "total", "$N"),
    "B": ("names.isEmpty()", "size > $N"),
    "T": ("label", '"$W"'),
    "L": ("names",),
    "S": ("total++;", "names.add(label);"),
}


class _Library:
    def __init__(self) -> None:
        self.rng = random.Random(0)
        self.vocabulary = words(self.rng, 2000)
        self._written: list[str] = []
        self._variables = 0

    def _piece(self, kind: str, depth: int) -> str:
        if kind in "WNC":
            return str(self.rng.choice({"W": self.vocabulary, "N": range(100), "C": self._written[-40:]}[kind]))
        first, *rest = self.rng.choice((_PIECES if self.rng.random() < 0.4 * depth else _SMALLEST)[kind]).split("$")
        self._variables += 1
        variable = f"item{self._variables}"
        return first + "".join(
            (variable if part[0] == "V" else self._piece(part[0], depth - 1)) + part[1:] for part in rest
        )

    def _prose(self) -> str:
        return sentence(self.rng, self.vocabulary)

    def _method(self, name: str, returns: str, kind: str) -> str:
        body = "\n".join(self._piece("S", 3) for _ in range(self.rng.randint(1, 5)))
        return (
            f"/**\n * {self._prose()} See {{@link {self._piece('C', 0)}#weigh}}.\n * <p>{self._prose()}\n"
            f" * @param size {self._prose()}\n * @param label {self._prose()}\n * @return {self._prose()}\n */\n"
            f"public {returns} {name}(int size, String label) {{\n{body}\nreturn {self._piece(kind, 2)};\n}}\n"
        )

    def source(self, package: str, name: str) -> str:
        """A class that calls earlier ones, and may extend one."""
        parent = f" extends {self._piece('C', 0)}" if self._written and self.rng.random() < 0.4 else ""
        self._written.append(f"{package}.{name}")
        methods = [self._method("weigh", "int", "I")]
        for word in self.rng.sample(self.vocabulary, self.rng.randint(2, 14)):
            # Overriding can't change a method's type, so its name tells the type.
            verb, returns, kind = self.rng.choice(
                (("is", "boolean", "B"), ("describe", "String", "T"), ("list", "List<String>", "L"))
            )
            methods.append(self._method(verb + word.title(), returns, kind))
        return (
            f"package {package};\n\nimport java.util.*;\nimport java.util.stream.Collectors;\n\n"
            f"/** {self._prose()} {self._prose()} */\npublic class {name}{parent} {{\nprivate int total;\n"
            "private final List<String> names = new ArrayList<>();\n"
            "private final Map<String, Integer> counts = new TreeMap<>();\n\n" + "\n".join(methods) + "}\n"
        )


def classes(folder: Path, scale: float) -> None:
    """The library's sources under src/, and sources.txt, which lists them."""
    library, paths = _Library(), []
    names = words(library.rng, max(2, round(100 * scale)))
    for number, name in enumerate(names):
        package = names[number - number % _CLASSES_IN_A_PACKAGE]
        paths.append(path := f"src/{package}/{name.title()}.java")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(library.source(package, name.title()))
    (folder / "sources.txt").write_text("\n".join(paths) + "\n")
