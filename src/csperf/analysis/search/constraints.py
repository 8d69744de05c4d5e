"""A test that a configuration must pass to be part of the space."""

import functools
from collections.abc import Callable, Mapping, Sequence

from csperf.model.expression_syntax import Constant, Name, Node, Operation, parse_tree, value_of
from csperf.model.expressions import axis_named, compiled, nodes_of
from csperf.model.limits import MAX_LISTED_VALUES
from csperf.model.ranges import Steps

Configuration = dict[str, str]


class Constraint:
    """Where it has no value, as after a division by zero, it does not hold.

    Raises ValueError for a mistake that would make it fail everywhere.
    """

    def __init__(self, text: str, axes: Mapping[str, Sequence[str]]) -> None:
        self.text = text
        self.tree = _with_whole_names(parse_tree(text), axes)
        if not axes_in(self.tree):
            raise ValueError("it names no axis")
        _check_texts(Operation("not", (self.tree,)), axes)
        self.holds = predicate(self.tree)

    def parts(self) -> list[Node]:
        """It holds where all of these do."""
        return _parts(self.tree)


def predicate(tree: Node) -> Callable[[Mapping[str, str]], bool]:
    evaluate, axes = compiled(tree, str), axes_in(tree)
    read = functools.lru_cache(MAX_LISTED_VALUES)(value_of)

    def holds(configuration: Mapping[str, str]) -> bool:
        try:
            value = evaluate({axis: read(configuration[axis]) for axis in axes})
        except ValueError:
            return False
        return not isinstance(value, str) and bool(value)

    return holds


def axes_in(tree: Node) -> frozenset[str]:
    return frozenset(node.name for node in nodes_of(tree) if isinstance(node, Name))


def _parts(tree: Node) -> list[Node]:
    if isinstance(tree, Operation) and tree.operator == "and":
        return [part for operand in tree.operands for part in _parts(operand)]
    return [tree]


def _with_whole_names(tree: Node, axes: Mapping[str, Sequence[str]]) -> Node:
    if isinstance(tree, Operation):
        return Operation(tree.operator, tuple(_with_whole_names(o, axes) for o in tree.operands))
    return Name(axis_named(tree.name, axes)) if isinstance(tree, Name) else tree


def _check_texts(tree: Node, axes: Mapping[str, Sequence[str]]) -> None:
    for node in nodes_of(tree):
        if not isinstance(node, Operation):
            continue
        if node.operator not in ("==", "!="):
            for operand in node.operands[: 1 if node.operator == "if" else None]:
                if _is_text(operand, axes):
                    shown = operand.name if isinstance(operand, Name) else "what is in quotes"
                    raise ValueError(f"{shown} is text, which only ==, != and `in` can take")
            continue
        match node.operands:
            case (Name(axis), Constant(str(text))) | (Constant(str(text)), Name(axis)):
                if text not in axes[axis]:
                    raise ValueError(f"{text!r} is not a value of {axis}")


def _is_text(node: Node, axes: Mapping[str, Sequence[str]]) -> bool:
    if isinstance(node, Name) and not isinstance(values := axes[node.name], Steps):
        return all(isinstance(value_of(value), str) for value in values)
    return isinstance(node, Constant) and isinstance(node.value, str)
