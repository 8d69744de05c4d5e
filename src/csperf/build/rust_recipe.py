"""How the root of a Rust crate becomes a program, with rustc."""

import os
import re
from collections.abc import Iterator, Sequence

from csperf.build.profiles import with_profile
from csperf.build.recipe import Recipe, SeparateBuild, output_stems, step
from csperf.build.sources import OBJECT, RUST, as_operand, source_type
from csperf.model.errors import BuildError
from csperf.model.plan import Plan
from csperf.system.compilers import find_compiler

_EDITION = "2021"
# The usual flags of C, so that one axis can serve both languages.
_TRANSLATIONS = (
    (r"-O([0-3sz])", r"-Copt-level=\1"),
    (r"-m(?:arch|cpu)=(.+)", r"-Ctarget-cpu=\1"),
    (r"-flto=thin", "-Clto=thin"),
    (r"-flto", "-Clto=fat"),
    (r"-fprofile-use(=.+)?", r"-Cprofile-use\1"),
    (r"(-Wl,.+)", r"-Clink-arg=\1"),
)
# To rustc, -D denies a lint, and those are in lower case.
_DEFINE = re.compile(r"-D(?:(?P<name>[A-Za-z_]\w*)=(?P<value>.*)|(?P<bare>[A-Z_]\w*))", re.DOTALL)
# With these, rustc reads files that its list of dependencies leaves out.
_UNCACHEABLE = ("-L", "-l", "--extern", "--sysroot", "-Cincremental", "-Clinker", "-Z")


def rust_recipe(plan: Plan, extra_flags: Sequence[str] = (), directory: str = ".") -> Recipe:
    root, objects = _root_and_objects(plan.sources)
    compiler = find_compiler("rust", plan.compiler, plan.compiler_family, directory)
    given = list(_joined((*plan.compiler_flags, *extra_flags)))
    defines = list(filter(None, map(_DEFINE.fullmatch, given)))
    flags = [
        *map(_translated, given),
        *(f"-Clink-arg={as_operand(file)}" for file in objects),
    ]
    defaults = []
    levels = (*_joined(compiler.command), *flags)
    if not any(flag == "-O" or re.match("-Copt[-_]level", flag) for flag in levels):
        defaults.append("-Copt-level=3")
    if not any(flag.startswith("--edition") for flag in flags):
        defaults.append(f"--edition={_EDITION}")
    name = os.path.splitext(os.path.basename(root))[0]
    if re.search(r"[^\w-]", name) and not any(flag.startswith("--crate-name") for flag in flags):
        defaults.append("--crate-name=" + re.sub(r"\W", "_", name))
    start, (stem,) = (*compiler.command, *defaults, *flags, as_operand(root)), output_stems([root])
    # For env!, since a cfg cannot stand for a number.
    variables = tuple((it["name"], it["value"]) for it in defines if it["name"])
    again = step("compile", ("env", *map("=".join, variables), *start), stem)
    recipe = Recipe(
        compilers=(compiler,),
        steps=(
            step("compile", start, stem),
            step("listing", (*start, "--emit=llvm-ir"), f"{stem}.ll"),
        ),
        program=stem,
        header_commands=((*start, "--emit=dep-info=/dev/stdout"),),
        advise=_advice,
        environment=variables,
        is_cacheable=not any(flag.startswith(_UNCACHEABLE) for flag in flags),
        separately=SeparateBuild((), again, 0, prints_link=("-Csave-temps", "--print=link-args")),
    )
    return with_profile(recipe, (root,), directory)


def _root_and_objects(sources: Sequence[str]) -> tuple[str, list[str]]:
    root, *modules = (path for path in sources if source_type(path) is RUST)
    if modules:
        raise BuildError(
            "name only the .rs file that has `fn main`; rustc finds the crate's modules by itself"
        )
    others = [path for path in sources if path != root]
    if foreign := next((path for path in others if source_type(path) is not OBJECT), None):
        raise BuildError(f"rustc cannot compile {foreign}; name a .o or .a file made from it")
    return root, others


def _joined(flags: Sequence[str]) -> Iterator[str]:
    """With each codegen option as one word, whichever way it was written."""
    rest = iter(flags)
    for flag in rest:
        if flag in ("-C", "--codegen"):
            yield f"-C{next(rest, '')}"
        else:
            yield re.sub(r"^(?:-C +|--codegen=)", "-C", flag)


def _translated(flag: str) -> str:
    if define := _DEFINE.fullmatch(flag):
        if define["bare"]:
            return f"--cfg={define['bare']}"
        value = re.sub(r'(["\\])', r"\\\1", define["value"])
        return f'--cfg={define["name"]}="{value}"'
    matches = ((re.fullmatch(pattern, flag), template) for pattern, template in _TRANSLATIONS)
    return next((match.expand(template) for match, template in matches if match), flag)


def _advice(said: str) -> str | None:
    if "profiler_builtins" in said:
        return "this rustc has no profile runtime; use one from rustup"
    if re.search(r"can't find crate|undeclared crate|unlinked crate|missing crate|`CARGO_", said):
        return "for a Cargo project, use --setup 'cargo build --release' and name its program"
    if unset := re.search(r"environment variable `(\w+)` not defined", said):
        return f"give it a value with --compiler-flag=-D{unset[1]}=VALUE"
    if re.search("Unrecognized option|unknown codegen option", said):
        return "give rustc's own flags, such as --compiler-flag=-Ctarget-cpu=native"
    if re.search(r"E0782|\bedition\b", said):
        return f"it is built as edition {_EDITION}, unless you give --compiler-flag=--edition=YEAR"
    return None
