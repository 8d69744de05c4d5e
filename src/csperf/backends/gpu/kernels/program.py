"""One build of a kernel file: its image, and the names and parameters of its kernels."""

import dataclasses
import functools
import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from csperf.backends.gpu.kernels.compiler import Built, RuntimeCompiler
from csperf.backends.gpu.kernels.declarations import parameter_names
from csperf.backends.gpu.kernels.signatures import NAME_FILE, PROBE, probe_source, read_probe
from csperf.model.errors import LaunchError
from csperf.model.kernel_names import without_signature
from csperf.targets.kernel.device import BuildRequest, Compiled
from csperf.targets.kernel.signature import Parameter
from csperf.targets.kernel.source import (
    code_with_headers,
    line_title,
    read_kernel_text,
    without_comments,
)

_ATTRIBUTES = r"(?:\s*\b__\w+__\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*"
_DEFINITION = re.compile(
    rf"\b__global__{_ATTRIBUTES}\s*(?:static\s+)?void{_ATTRIBUTES}\s*(\w+)\s*\("
)
_ERROR_IN_NAME = re.compile(rf"(?:{NAME_FILE}|__nv_name_map)\b")
_DYNAMIC_MEMORY = re.compile(r"\bextern\s+__shared__\b|\bHIP_DYNAMIC_SHARED\b")
_TAKE_THE_NEXT = ("-I", "-D", "-U")
_SCALAR_BYTES = (1, 2, 4, 8)


class Program:
    def __init__(self, compiler: RuntimeCompiler, request: BuildRequest) -> None:
        self._compiler, self._request = compiler, request
        self._text = read_kernel_text(request.source)
        code = without_comments(self._text)
        # A right guess saves building the file again to learn the kernel's parameters.
        guess = _DEFINITION.search(code)
        name = request.name or (guess[1] if guess else None)
        built, time_ms = self._build(name)
        name_error = ""
        if built.image is None and _ERROR_IN_NAME.match(_first_error(built.log)):
            name_error, name = _name_error(built.log), None
            built, time_ms = self._build(None)
        self.image = built.image or b""
        kernels = {key: it for key, it in built.kernels.items() if PROBE not in key}
        self._symbols = _by_name({symbol: it.name for symbol, it in kernels.items()}, code)
        self._probes: dict[str, str] = {}
        if name and (symbol := built.named_symbol or _only_instance(name, self._symbols)):
            self._probes[symbol] = _probe_of(built)
            if request.name:
                others = {key: it for key, it in self._symbols.items() if it != symbol}
                self._symbols = {name: symbol, **others}
        self.compiled = Compiled(
            compiler=compiler.identity,
            time_ms=None if built.image is None else time_ms,
            log=built.log,
            kernel_names=tuple(self._symbols),
            has_bad_flags=built.has_bad_flags,
            resources=tuple(
                msgspec.structs.replace(kernels[symbol], name=key)
                for key, symbol in self._symbols.items()
                if symbol in kernels
            ),
            with_dynamic_local=tuple(
                key for key in self._symbols if _identifier(key) in _with_dynamic_memory(code)
            ),
            name_error=name_error if request.name else "",
            advice=_advice(built.log) if built.image is None else None,
            listings=built.listings,
        )

    def symbol(self, name: str) -> str:
        return self._symbols[name]

    def parameters(self, name: str) -> list[Parameter]:
        probe = self._probes.get(self.symbol(name)) or _probe_of(self._build(_expression(name))[0])
        if "csperf_parameters<" not in probe:
            raise LaunchError(
                f"the compiler does not tell the parameters of {name}; give --kernel-name as C++ "
                "code outside any namespace would write it"
            )
        parameters = read_probe(probe)
        for parameter in parameters:
            is_vector = parameter.space == "private" and parameter.element[1] > 1
            if is_vector or parameter.size_bytes not in _SCALAR_BYTES:
                raise LaunchError(
                    f"no --kernel-arg can make `{parameter}` of the kernel {name}; take it by "
                    "pointer, or launch the kernel from a program with a main"
                )
        code = code_with_headers(self._request.source, self._request.flags, ".")
        names = parameter_names(code, _identifier(name), len(parameters))
        return [
            dataclasses.replace(parameter, name=its_name)
            for parameter, its_name in zip(parameters, names, strict=True)
        ]

    def _build(self, name: str | None) -> tuple[Built, float]:
        request, title = self._request, line_title(self._request.source)
        text = f'#line 1 "{title}"\n{self._text}\n{probe_source(name) if name else ""}'
        flags = (f"-I{os.path.dirname(os.path.abspath(request.source))}", *_joined(request.flags))
        start_ns = time.monotonic_ns()
        built = self._compiler.build(text, title, flags, request.architecture, name)
        return built, (time.monotonic_ns() - start_ns) / 1e6


def _joined(flags: Sequence[str]) -> Iterator[str]:
    """Both compilers want each option in one string."""
    rest = iter(flags)
    for flag in rest:
        if flag in _TAKE_THE_NEXT:
            yield flag + next(rest, "")
        else:
            yield f"{flag}={next(rest, '')}" if flag == "-Xptxas" else flag


def _first_error(log: str) -> str:
    return next((line for line in log.splitlines() if re.search(r"\berror\b", line)), "")


def _name_error(log: str) -> str:
    """The last is about the name itself, and those before it about the code that asks for it."""
    errors: list[str] = re.findall(rf"^{_ERROR_IN_NAME.pattern}.*?(error: .*)", log, re.MULTILINE)
    telling = [error for error in errors if not re.search(r"name expression|\bcsperf_", error)]
    return "".join(f"{error}\n" for error in telling[-1:])


def _advice(log: str) -> str | None:
    if re.search(
        r"invalid value for --gpu-architecture|invalid target ID|unsupported \w+ gpu", log
    ):
        return "it does not know this architecture, so give another --arch, or use another release"
    if re.search(r"(?:not|cannot) open source file|' file not found", _first_error(log)):
        return (
            "a bare kernel can include only device code; leave out a host's header, or name a "
            "header's directory with --compiler-flag=-IDIR"
        )
    if re.search(
        r"__host__ function|kernel launch (?:from|could not)|reference to __global__",
        _first_error(log),
    ):
        return "a bare kernel's file can hold only device code; move the host's to another file"
    return None


def _probe_of(built: Built) -> str:
    return next((it.name for symbol, it in built.kernels.items() if PROBE in symbol), "")


def _identifier(name: str) -> str:
    unqualified = name.replace("(anonymous namespace)", "")
    return re.split(r"[<(]", unqualified)[0].rpartition("::")[2].strip(" &")


def _by_name(demangled: dict[str, str], code: str) -> dict[str, str]:
    """The symbols, in the order of the source. Only overloads keep their parameters."""
    short = {symbol: without_signature(name) for symbol, name in demangled.items()}
    counts = Counter(short.values())
    defined = [found[1] for found in _DEFINITION.finditer(code)]

    def place(symbol: str) -> tuple[int, str]:
        identifier = _identifier(short[symbol])
        return defined.index(identifier) if identifier in defined else len(defined), symbol

    return {
        short[symbol] if counts[short[symbol]] == 1 else demangled[symbol]: symbol
        for symbol in sorted(demangled, key=place)
    }


@functools.lru_cache(maxsize=1)
def _with_dynamic_memory(code: str) -> set[str]:
    """The kernels that declare it before the next function begins."""
    parts = ((found[1], code[found.end() :]) for found in _DEFINITION.finditer(code))
    bodies = (
        (name, re.split(r"\b__(?:global|device)__\b", rest, maxsplit=1)[0]) for name, rest in parts
    )
    return {name for name, body in bodies if _DYNAMIC_MEMORY.search(body)}


def _only_instance(name: str, symbols: dict[str, str]) -> str | None:
    """An old hiprtc builds a template's instance, but cannot say which symbol it got."""
    if name in symbols:
        return symbols[name]
    alike = [symbol for key, symbol in symbols.items() if _identifier(key) == _identifier(name)]
    return alike[0] if len(alike) == 1 else None


def _expression(name: str) -> str:
    """C++ for a listed name. An overload is chosen by a cast."""
    name = name.replace("(anonymous namespace)::", "")
    function = without_signature(name)
    return name if function == name else f"(void (*){name.partition(function)[2]}){function}"
