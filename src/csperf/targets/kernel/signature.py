"""Fits arguments to a compiled kernel's own parameters: infers them, or checks the given ones."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from csperf.model.errors import LaunchError
from csperf.model.text import counted
from csperf.targets.kernel.arguments import TYPES, Argument, Buffer, Local, Scalar, ScalarType

Space = Literal["global", "constant", "local", "private"]

_LARGEST_SCALAR = {"int": 2**31 - 1, "uint": 2**32 - 1, "long": 2**63 - 1, "ulong": 2**64 - 1}


@dataclass(frozen=True)
class Parameter:
    """`resolved` is the built-in type that a typedef stands for, or that it points to."""

    name: str
    space: Space
    type_name: str
    const: bool
    resolved: str | None = None
    # Its type as C++ writes it, where `type_name` is a translation.
    spelling: str | None = None
    # Given where the driver would take an argument of any size.
    size_bytes: int | None = None

    @property
    def is_untyped(self) -> bool:
        return self.type_name.rstrip("* ") == "void"

    @property
    def element(self) -> tuple[ScalarType | None, int]:
        """Its scalar type, if it has one, and how many of them make an element."""
        name = self.resolved or self.type_name.rstrip("* ")
        plain = re.sub(r"^unsigned (?=char|short|int|long)", "u", name)
        match = re.fullmatch(r"([a-z]+)(2|3|4|8|16|)", plain)
        if not match or match[1] not in TYPES:
            return None, 1
        return TYPES[match[1]], 4 if match[2] == "3" else int(match[2] or 1)

    def __str__(self) -> str:
        if self.spelling:
            return self.spelling
        space = "" if self.space == "private" else f"__{self.space} "
        meaning = f" /* {self.resolved} */" if self.resolved else ""
        return f"{space}{'const ' if self.const else ''}{self.type_name}{meaning} {self.name}"


def fitted_arguments(
    kernel: str,
    parameters: Sequence[Parameter] | int,
    arguments: list[Argument],
    global_size: Sequence[int],
) -> tuple[list[Argument], list[str]]:
    """The arguments, and the parameters whose types they could not be checked against."""
    if isinstance(parameters, int):
        if len(arguments) == parameters:
            return arguments, [f"parameter {at}" for at in range(parameters)]
        raise LaunchError(
            f"this driver does not describe a kernel's parameters; give --kernel-arg for each of "
            f"the {parameters} that {kernel} has"
        )
    if not arguments:
        return _infer_arguments(kernel, parameters, global_size), []
    _check_arguments(kernel, parameters, arguments)
    return arguments, [
        str(parameter)
        for parameter in parameters
        if parameter.element[0] is None and parameter.space != "local" and not parameter.is_untyped
    ]


def _infer_arguments(
    kernel: str, parameters: Sequence[Parameter], global_size: Sequence[int]
) -> list[Argument]:
    """A buffer gets one element for each work item; an integer gets their count."""
    guesses = [_guess(at, parameter, global_size) for at, parameter in enumerate(parameters)]
    unknown = [
        str(parameter) for parameter, guess in zip(parameters, guesses, strict=True) if not guess
    ]
    if not unknown:
        return [guess for guess in guesses if guess]
    lines = "".join(
        f"\n  --kernel-arg {guess or _template(parameter)}"
        for parameter, guess in zip(parameters, guesses, strict=True)
    )
    raise LaunchError(
        f"cannot infer `{'`, `'.join(unknown)}` of the kernel {kernel}; give all of its "
        f"arguments, such as{lines}"
    )


def _check_arguments(
    kernel: str, parameters: Sequence[Parameter], arguments: Sequence[Argument]
) -> None:
    """A driver takes any bytes of the right size, and would time a kernel on nonsense."""
    if len(arguments) != len(parameters):
        raise LaunchError(
            f"the kernel {kernel}({', '.join(map(str, parameters))}) takes "
            f"{counted(len(parameters), 'argument')}, not {len(arguments)}; give one --kernel-arg "
            "for each"
        )
    for position, (parameter, argument) in enumerate(zip(parameters, arguments, strict=True)):
        if not _fits(parameter, argument):
            raise LaunchError(
                f"argument {position} of {kernel} is `{parameter}`, which {argument} does not "
                f"fit; write {_template(parameter)}"
            )


def _fits(parameter: Parameter, argument: Argument) -> bool:
    form = {"private": Scalar, "local": Local}.get(parameter.space, Buffer)
    declared, _ = parameter.element
    if not isinstance(argument, form):
        return False
    if isinstance(argument, Scalar) and parameter.size_bytes not in (None, argument.type.size):
        return False
    if declared is None or isinstance(argument, Local):
        return True
    return (declared.is_float, declared.size) == (argument.type.is_float, argument.type.size)


def _guess(position: int, parameter: Parameter, global_size: Sequence[int]) -> Argument | None:
    kind, width = parameter.element
    items = math.prod(global_size)
    if kind is None or parameter.space == "local":
        return None
    if parameter.space == "private":
        # Over several dimensions an integer could be any side, or their product.
        is_count = len(global_size) == width == 1 and items <= _LARGEST_SCALAR.get(kind.name, 0)
        return Scalar(kind, items) if is_count else None
    if parameter.const or parameter.space == "constant":
        return Buffer(kind, "read", items * width, 1 if position == 0 else 2)
    return Buffer(kind, "readwrite", items * width)


def _template(parameter: Parameter) -> str:
    kind, _ = parameter.element
    name = kind.name if kind else "TYPE"
    if parameter.space == "private":
        return f"scalar:{name}:VALUE"
    if parameter.space == "local":
        return f"local:{name}:COUNT"
    return f"buffer:{name}:{'read' if parameter.const else 'readwrite'}:COUNT"
