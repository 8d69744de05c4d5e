"""Reads the names of a kernel's parameters from its source, since no build reports them."""

import re

# What may end a parameter that has no name.
_TYPE_WORD = re.compile(r"bool|char|short|int|long|float|double|signed|unsigned|void")
_QUALIFIER = re.compile(
    r"\b(?:const|volatile|struct|enum|typename|__restrict(?:__)?|__grid_constant__)\b"
)
_INNERMOST = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>()]*>")
_PARAMETERS = r"\(((?:[^();]|\((?:[^();]|\([^();]*\))*\))*)\)"


def parameter_names(code: str, identifier: str, count: int) -> list[str]:
    """`code` has no comments. A name is empty unless all definitions of that length agree on it."""
    definition = rf"\b{re.escape(identifier)}\s*(?:<[^;{{}}()]*>\s*)?{_PARAMETERS}\s*\{{"
    lists = [names for text in re.findall(definition, code) if len(names := _names(text)) == count]
    agreed = [first if {first} >= {*rest} else "" for first, *rest in zip(*lists, strict=True)]
    return agreed or [""] * count


def _names(parameters: str) -> list[str]:
    if "#" in parameters:  # the preprocessor decides which there are
        return []
    while (flat := _INNERMOST.sub(" ", parameters)) != parameters:
        parameters = flat
    return list(map(_name, parameters.split(",")))


def _name(parameter: str) -> str:
    declared = _QUALIFIER.sub(" ", parameter.partition("=")[0]).strip()
    found = re.fullmatch(r".*[^\s:]\s*\b(\w+)", declared, re.DOTALL)
    return found[1] if found and not _TYPE_WORD.fullmatch(found[1]) else ""
