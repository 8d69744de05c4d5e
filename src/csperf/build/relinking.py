"""Links a built program again, with its code in other places."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from csperf.build.elf import Function, Program, read_program
from csperf.build.padding import PAGE_BYTES, Padding, link_flags, padded_functions
from csperf.build.recipe import SeparateBuild, in_folder, with_folder
from csperf.model.build import BuildStep
from csperf.model.errors import LaunchError
from csperf.model.record import FOLDER_PLACEHOLDER
from csperf.system.parallel_commands import ParallelCommands

_STRIP = ("-s", "--strip-all", "-x", "--discard-all")
# Such names belong to the C library, whose start-up code comes before any padding.
_RESERVED = re.compile(r"_(?![ZR])")
_VARIABLE = re.compile(r"\w+=")


class RelinkError(Exception):
    """Its text says why, in words that can follow "since"."""


class Relinker:
    """`built` is the folder that the build's outputs are relative to. Compilers run in `directory`.

    The build left no objects. What stands in for them must first give the same machine code at
    the same addresses, when it is linked with no padding. That is the compiler's assembly if
    possible, since only there can a gap go between two functions of one file.
    """

    def __init__(
        self,
        build: SeparateBuild,
        built: Path,
        directory: str,
        scratch: Path,
        commands: ParallelCommands,
    ) -> None:
        self.log: list[bytes] = []
        # Those that get a gap of their own, and not only the padding in front.
        self.padded_functions: set[str] = set()
        self._build, self._built, self._directory = build, built, directory
        self._scratch, self._commands = scratch, commands
        self._inputs: dict[str, Path] = {}
        self._as_linked = Program((), (), None)

    def prepare(self) -> list[Function]:
        """Returns the program's own functions, as linked."""
        program = read_program(self._built / self._build.link.output)
        if program is None:
            raise RelinkError("it is not an ELF program")
        if self._build.prints_link:
            self._build = self._printed_link()
        # Under LTO the link itself makes the code.
        has_lto = any(word.startswith("-flto") for word in self._build.link.command)
        if has_lto or not self._try_assembly(program):
            self._reproduce(program, [unit.step for unit in self._build.units])
        functions = own_functions(self._as_linked)
        if not functions:
            raise RelinkError("it has no symbols that would show whether its code moved")
        return functions

    def link(self, padding: Padding, output: Path) -> list[Function]:
        """Returns the program's own functions, of which some have moved. It is thread-safe."""
        addresses = {function.name: function.address for function in self._as_linked.functions}
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            front, inputs = Path(scratch, "_padding.s"), dict(self._inputs)
            front.write_text(padding.source(self._as_linked.properties))
            for operand, file in self._inputs.items():
                if file.suffix == ".s":
                    inputs[operand] = Path(scratch, file.name)
                    padded = padding.between_functions(file.read_bytes(), addresses)
                    inputs[operand].write_bytes(padded)
            flags, files = link_flags(front.name), {**inputs, front.name: front}
            functions = own_functions(self._link(files, flags, output))
        if in_page(functions) <= in_page(self._as_linked.functions):
            raise RelinkError("a padding did not move its code")
        return functions

    def _printed_link(self) -> SeparateBuild:
        """rustc's objects have no assembly, so only the padding in front moves their code."""
        step = self._build.link
        operand, output = in_folder(step.output), self._scratch / os.path.basename(step.output)
        said = self._run((*step.command, *self._build.prints_link), {operand: output})
        try:
            printed = shlex.split(os.fsdecode(said))
        except ValueError:
            printed = []
        # The linker's variables come first.
        start = next((at for at, word in enumerate(printed) if not _VARIABLE.match(word)), 0)
        if str(output) not in printed or printed[start] == "env":
            raise RelinkError("its compiler did not say how it links")
        command = tuple(operand if word == str(output) else word for word in printed[start:])
        return SeparateBuild((), BuildStep("compile", command, step.output), first_input=1)

    def _try_assembly(self, program: Program) -> bool:
        try:
            self._reproduce(program, [unit.assembly for unit in self._build.units])
        except RelinkError:
            return False
        for file in self._inputs.values():
            self.padded_functions |= padded_functions(file.read_bytes())
        return True

    def _reproduce(self, program: Program, steps: Sequence[BuildStep]) -> None:
        operands = (in_folder(unit.step.output) for unit in self._build.units)
        inputs = dict(zip(operands, self._commands.map(self._compile, steps), strict=True))
        again = self._link(inputs, (), self._scratch / "unpadded")
        if again.code != program.code:
            raise RelinkError("building it again gave other machine code")
        self._inputs, self._as_linked = inputs, again

    def _compile(self, step: BuildStep) -> Path:
        """gcc's listing is its assembly, which saves a pass of the compiler."""
        listing, output = self._built / step.output, self._scratch / os.path.basename(step.output)
        if listing.suffix == ".s" and listing.exists():
            return listing
        self._run(step.command, {in_folder(step.output): output})
        return output

    def _link(self, inputs: Mapping[str, Path], padding: Sequence[str], output: Path) -> Program:
        link, first = self._build.link, self._build.first_input
        command = [*link.command[:first], *padding, *_keeping_symbols(link.command[first:])]
        if any("-Map" in word for word in command):  # the user's map stays that of their program
            command.append(f"-Wl,-Map={os.devnull}")
        self._run(command, {**inputs, in_folder(link.output): output})
        if (program := read_program(output)) is None:
            raise RelinkError("linking it again gave no ELF program")
        return program

    def _run(self, command: Sequence[str], paths: Mapping[str, Path]) -> bytes:
        # What else is in the folder, such as a profile or a Fortran module, is read from there.
        words = with_folder([str(paths.get(word, word)) for word in command], self._built)
        try:
            done = self._commands.run(words, self._directory)
        except LaunchError:
            raise RelinkError("its compiler could not be started again") from None
        shown = [paths[word].name if word in paths else word for word in command]
        line = shlex.join(word.replace(str(self._built), FOLDER_PLACEHOLDER) for word in shown)
        # A printed link command holds the user's PATH.
        stdout = b"" if self._build.prints_link else done.stdout
        self.log.append(os.fsencode(f"$ {line}\n") + stdout + done.stderr)
        if done.outcome != "ok":
            raise RelinkError("building it again failed")
        return done.stdout


def _keeping_symbols(words: Sequence[str]) -> Iterator[str]:
    """Stripping changes nothing that is loaded, and the symbols show whether the code moved."""
    rest = iter(words)
    for word in rest:
        if word == "-Xlinker":
            if (option := next(rest, "")) not in _STRIP:
                yield from (word, option)
        elif word.startswith("-Wl,"):
            if options := [option for option in word.split(",")[1:] if option not in _STRIP]:
                yield ",".join(("-Wl", *options))
        elif word != "-s":
            yield word


def own_functions(program: Program) -> list[Function]:
    return [function for function in program.functions if not _RESERVED.match(function.name)]


def in_page(functions: Sequence[Function]) -> set[tuple[str, int]]:
    """Where the pages go is up to the loader."""
    return {(function.name, function.address % PAGE_BYTES) for function in functions}
