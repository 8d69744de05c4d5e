"""Parses arithmetic and logic into a tree. Nothing in it is ever run as code."""

import ast
import itertools
import re
from fractions import Fraction

from csperf.model.quantities import parse_decimal
from csperf.model.record import Record

Number = int | Fraction
Value = Number | str

_LONGEST = 2000
_DEEPEST = 100
_NAME = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)?"
TOKEN = re.compile(
    rf"""(?P<number>0[xX][0-9a-fA-F]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)
    |(?P<text>"[^"]*"|'[^']*')
    |(?P<function>[A-Za-z_]\w*)(?<!\band)(?<!\bor)(?<!\bnot)(?<!\bin)(?<!\bif)(?<!\belse)(?=\s*\()
    |(?P<sign>(?:and|or|not|in|if|else)\b|\*\*|//|<<|>>|[<>=!]=|&&|\|\||[-+*/%<>&|!(),\[\]])
    |(?P<name>{_NAME}|\{{{_NAME}\}})
    |(?P<other>\S)""",
    re.ASCII | re.VERBOSE,
)
# Python's ~ binds as tightly as C's !.
_C_SIGNS = {"&&": "and", "||": "or", "!": "~"}
_HINTS = {"^": "write ** for a power", "=": "write == to compare", "?": "write A if TEST else B"}
# The least and the most arguments.
_FUNCTIONS = {
    **dict.fromkeys(("abs", "ceil", "floor", "log2", "sqrt"), (1, 1)),
    **dict.fromkeys(("min", "max"), (2, _LONGEST)),
    "round_up": (2, 2),
}
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.And: "and",
    ast.Or: "or",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}


class Constant(Record, frozen=True):
    value: Value


class Name(Record, frozen=True):
    name: str


class Operation(Record, frozen=True):
    """The operands of `if` are the test, and the values when it holds and when it does not."""

    operator: str
    operands: tuple["Node", ...]


Node = Constant | Name | Operation


def exact(number: Number) -> Number:
    return number.numerator if number.denominator == 1 else number


def value_of(text: str) -> Value:
    """A number if it reads as one, and otherwise the text."""
    if re.fullmatch(r"[+-]?0[xX][0-9a-fA-F]{1,64}", text):
        return int(text, 16)
    try:
        return exact(Fraction(parse_decimal(text)))
    except ValueError:
        return text


def parse_tree(text: str) -> Node:
    """Raises ValueError with the reason."""
    if len(text) > _LONGEST:
        raise ValueError(f"it is longer than {_LONGEST:,} characters")
    # Python's parser sees only signs, and a stand-in for each number, text and name.
    leaves: dict[str, Node] = {}
    words = []
    for token in TOKEN.finditer(text):
        if token["sign"]:
            words.append(_C_SIGNS.get(token[0], token[0]))
        elif token["function"]:
            if token[0] not in _FUNCTIONS:
                known = ", ".join(sorted(_FUNCTIONS))
                raise ValueError(f"{token[0]} is not a function; the functions are {known}")
            words.append(token[0])
        else:
            words.append(f"_{len(leaves)}")
            leaves[words[-1]] = _leaf(token)
    try:
        return _converted(ast.parse(" ".join(words), mode="eval").body, leaves, 0)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("it is not a valid expression; check its signs and brackets") from None


def _leaf(token: re.Match[str]) -> Node:
    if token["name"]:
        return Name(token[0].strip("{}"))
    if token["text"]:
        return Constant(value_of(token[0][1:-1]))
    if token["other"]:
        raise ValueError(_HINTS.get(token[0], f"it cannot hold {token[0]!r}"))
    if isinstance(number := value_of(token[0]), str):
        raise ValueError(f"{number!r} is not a number; write it like 1000, 0.5 or 1e6")
    return Constant(number)


def _converted(node: ast.expr, leaves: dict[str, Node], depth: int) -> Node:
    def of(operator: str, *operands: ast.expr) -> Node:
        return Operation(operator, tuple(_converted(each, leaves, depth + 1) for each in operands))

    def compared(test: ast.cmpop, left: ast.expr, right: ast.expr) -> Node:
        if type(test) in _OPERATORS:
            return of(_OPERATORS[type(test)], left, right)
        if not isinstance(right, ast.Tuple | ast.List):
            raise ValueError("write a list after `in`, as in N in [1, 2]")
        found = Operation("or", tuple(of("==", left, member) for member in right.elts))
        return found if isinstance(test, ast.In) else Operation("not", (found,))

    if depth > _DEEPEST:
        raise ValueError(f"it is nested more than {_DEEPEST} deep")
    match node:
        case ast.Name(id=word):
            return leaves[word]
        case ast.UnaryOp(op=ast.Not() | ast.Invert()):
            return of("not", node.operand)
        case ast.UnaryOp():
            sign = "-" if isinstance(node.op, ast.USub) else "+"
            return Operation(sign, (Constant(0), _converted(node.operand, leaves, depth + 1)))
        case ast.BinOp():
            return of(_OPERATORS[type(node.op)], node.left, node.right)
        case ast.BoolOp():
            return of(_OPERATORS[type(node.op)], *node.values)
        case ast.IfExp():
            return of("if", node.test, node.body, node.orelse)
        case ast.Compare():
            sides = itertools.pairwise([node.left, *node.comparators])
            tests = tuple(compared(test, *two) for test, two in zip(node.ops, sides, strict=True))
            return Operation("and", tests) if len(tests) > 1 else tests[0]
        case ast.Call(func=ast.Name(id=word), keywords=[]) if word in _FUNCTIONS:
            least, most = _FUNCTIONS[word]
            if not least <= len(node.args) <= most:
                count = "one argument" if most == 1 else "two arguments"
                raise ValueError(f"{word} takes {count}{' or more' if most > least else ''}")
            return of(word, *node.args)
    raise SyntaxError
