"""Asks clang about the private copy: its loops, what device code lacks, and where that is."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from csperf.build.builder import build_timeout_s
from csperf.build.failures import cut_short, from_first_error
from csperf.build.flags import for_language, sort_flags
from csperf.build.object_cache import ObjectCache
from csperf.build.sources import as_operand, input_type
from csperf.model.errors import BuildError
from csperf.model.plan import Plan
from csperf.system.demangle import demangle
from csperf.system.openmp_toolchain import OffloadCompiler
from csperf.workflows.offload.loops import Loop, find_loops, has_target_region

_SYMBOL = r'@"?([\w.$]+)'


@dataclass(frozen=True, order=True)
class Declaration:
    """A range of bytes."""

    file: str
    start: int
    end: int


class Clang:
    """Paths are relative to the `directory` of a copy. Each distinct source is read once."""

    def __init__(self, compiler: OffloadCompiler, plan: Plan, cache: ObjectCache) -> None:
        self._compiler, self._plan, self._cache = compiler, plan, cache
        self._flags = sort_flags(plan.compiler_flags).compiling
        self._sources = [path for path in plan.sources if input_type(path) in ("c", "cpp")]
        self._host_device = compiler.target_flags(None)

    def loops(self, directory: str) -> list[Loop]:
        found: dict[tuple[str, int], Loop] = {}
        for source, text in self._ask(directory, "-E").items():
            for loop in find_loops(text, source):
                found.setdefault((loop.directive.file, loop.directive.line), loop)
        return list(found.values())

    def has_target_regions(self, directory: str) -> bool:
        preprocessed = self._ask(directory, "-E").items()
        return any(has_target_region(text, source) for source, text in preprocessed)

    def missing_on_device(self, directory: str) -> set[str]:
        """The symbols that device code uses and no source defines there."""
        used: set[str] = set()
        defined: set[str] = set()
        device_only = (
            *self._host_device,
            "-fopenmp-force-usm",
            "--offload-device-only",
            # Else the call would be named as the optimiser rewrote it.
            *(f"-fno-builtin-{name}" for name in ("fprintf", "fputs", "sprintf")),
        )
        for code in self._ask(directory, *device_only, "-S", "-emit-llvm", "-o", "-").values():
            used |= {
                *re.findall(rf"^declare .*?{_SYMBOL}", code, re.M),
                *re.findall(rf"^{_SYMBOL}\"? = external", code, re.M),
            }
            defined |= {
                *re.findall(rf"^define .*?{_SYMBOL}", code, re.M),
                *re.findall(rf"^{_SYMBOL}\"? = (?!external)", code, re.M),
            }
        return used - defined

    def declarations(self, symbol: str, directory: str) -> set[Declaration]:
        """Those in the copy's own files, if one of them is a definition."""
        name = re.findall(
            r"\w+", re.split(r"[(<\[]", demangle(symbol).replace("(anonymous namespace)", ""))[0]
        )
        if not name:
            return set()
        found, is_defined = set(), False
        as_json = ("-Xclang", "-ast-dump=json", "-Xclang", f"-ast-dump-filter={name[-1]}")
        for dump in self._ask(directory, "-fsyntax-only", *as_json).values():
            for node in _documents(dump):
                ends = (
                    [_place(node["range"][side]) for side in ("begin", "end")]
                    if "range" in node
                    else []
                )
                file = os.path.normpath(_place(node.get("loc", {})).get("file", "/"))
                if node.get("mangledName") == symbol and not os.path.isabs(file):
                    has_body = any(
                        part.get("kind") == "CompoundStmt" for part in node.get("inner", ())
                    )
                    is_variable = node["kind"] == "VarDecl"
                    is_defined |= has_body or (
                        is_variable and (node.get("storageClass") != "extern" or "init" in node)
                    )
                    found.add(
                        _whole(directory, file, ends[0]["offset"], ends[1]["offset"], has_body)
                    )
        return found if is_defined else set()

    def _ask(self, directory: str, *options: str) -> dict[str, str]:
        """What clang prints for each source."""

        def printed(source: str) -> str:
            flags = for_language(self._flags, "c++" if input_type(source) == "cpp" else "c")
            start = (self._compiler.command, "-fopenmp", *flags, "-w", as_operand(source))
            done = self._cache.ask((*start, *options), (*start, "-MM"), directory)
            if done.outcome != "ok":
                raise cut_short(
                    self._compiler.command, done, build_timeout_s(self._plan)
                ) or BuildError(" ".join(from_first_error(done.stderr).split("\n")[:2]).strip())
            return done.stdout.decode(errors="surrogateescape")

        return dict(
            zip(self._sources, self._cache.commands.map(printed, self._sources), strict=True)
        )


def _whole(directory: str, file: str, start: int, last_token: int, has_body: bool) -> Declaration:
    with open(os.path.join(directory, file), "rb") as stream:
        end = last_token if has_body else stream.read().index(b";", last_token)
    return Declaration(file, start, end + 1)


def _documents(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while (position := text.find("{", position)) >= 0:
        document, position = decoder.raw_decode(text, position)
        yield document


def _place(location: dict[str, Any]) -> Any:
    return location.get("expansionLoc", location)


def unavailable(symbols: Sequence[str]) -> list[str]:
    """Those that a GPU's runtime does not supply either. The host device would hide that."""
    return [
        demangle(symbol) for symbol in sorted(symbols) if not _ON_EVERY_DEVICE.fullmatch(symbol)
    ]


_ON_EVERY_DEVICE = re.compile(
    r"llvm\..*|__kmpc_.*|omp_.*|__gxx_personality_v0|__cxa_begin_catch|_ZSt9terminatev|__assert_fail"
    r"|printf|puts|putchar|malloc|free|_Zn[wa]m|_Zd[la]Pvm?|mem(?:cpy|set|move)|l*abs|__(?:mul|div)[sd]c3"
    r"|__atomic_.*|(?:a?(?:sin|cos|tan)h?|sincos|atan2|exp(?:2|10|m1)?|log(?:2|10|1p|b)?|pow|sqrt|cbrt"
    r"|hypot|erfc?|[lt]gamma|ceil|floor|trunc|l*round|l*rint|nearbyint|fmod|remainder|fabs|fma|fmin|fmax"
    r"|fdim|copysign|ldexp|frexp|modf|scalbn|nextafter)f?"
)
