"""The private copies of the program: as it is, with its loops timed, and with some moved."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from csperf.backends import openmp, registry
from csperf.build.builder import build_timeout_s
from csperf.build.failures import build_failure
from csperf.build.host_recipe import host_recipe
from csperf.build.object_cache import BuiltStep, ObjectCache
from csperf.build.recipe import Recipe
from csperf.model.errors import BuildError
from csperf.model.plan import Draft, Plan
from csperf.native.parts import CALIBRATION
from csperf.store.saved import SavedRun
from csperf.system.environment import secrets_of
from csperf.system.openmp_toolchain import OffloadCompiler
from csperf.workflows.compare.bases import Base
from csperf.workflows.offload.clang import Clang, Declaration, unavailable
from csperf.workflows.offload.loops import Directive, Loop
from csperf.workflows.offload.rewriting import SourceCopy
from csperf.workflows.run.restoring import restore

CPU = "CPU build"
TIMED = "CPU build with timers"
_TIMER = "csperf_phase.h"


def for_cpu(plan: Plan, compiler: OffloadCompiler) -> Plan:
    return msgspec.structs.replace(
        _with_flags(plan, *compiler.openmp_flags, "-lm"),
        requested_backend=registry.HOST,
        device=None,
        arch=None,
        compiler=compiler.command,
    )


def _with_flags(plan: Plan, *flags: str) -> Plan:
    return msgspec.structs.replace(plan, compiler_flags=(*plan.compiler_flags, *flags))


class Variants:
    """`original` is the CPU build, which saved the sources and headers to copy from.

    Its methods may be called from several threads.
    """

    def __init__(
        self,
        plan: Plan,
        compiler: OffloadCompiler,
        architecture: str | None,
        original: SavedRun,
        scratch: Path,
        cache: ObjectCache,
    ) -> None:
        self._original, self._scratch, self._cache = original, scratch, cache
        self._secrets = secrets_of(plan)
        self._cpu_plan = for_cpu(plan, compiler)
        self._timed_plan = _with_flags(self._cpu_plan, "-include", _TIMER, "-ldl", "-w")
        self._device_plan = msgspec.structs.replace(
            # Under unified memory, no mapping is in doubt.
            _with_flags(plan, "-fopenmp-force-usm", "-Wno-openmp-mapping", "-lm"),
            env={"HSA_XNACK": "1"} | plan.env,
        )
        self._timed_recipe = host_recipe(self._timed_plan)
        self.device_recipe = openmp.openmp_recipe(self._device_plan, compiler, architecture)
        self._unchanged = self._fresh_copy()
        self._clang = Clang(compiler, plan, cache)
        self._needs: dict[Directive, set[Declaration]] = {}
        self.cpu = Base(CPU, self._cpu_plan.converted(Draft), self._unchanged)

    def loops(self) -> list[Loop]:
        return self._clang.loops(self._unchanged)

    def has_target_regions(self) -> bool:
        return self._clang.has_target_regions(self._unchanged)

    def check_device_build(self) -> None:
        """A compiler that cannot build for the device at all is no fault of any loop."""
        last = self._build(self.device_recipe, self._unchanged)
        if not last.succeeded:
            failure = build_failure(
                self.device_recipe, last.step, last.done, build_timeout_s(self._device_plan), None
            )
            said = self._secrets.in_message(str(failure))
            raise type(failure)(f"with no loop moved, the build for the device fails: {said}")

    def timed(self, phases: Mapping[Directive, Sequence[str]]) -> Base:
        """The CPU build in which these loops are phases of these names."""
        directory = self._fresh_copy()
        shutil.copy(CALIBRATION / _TIMER, directory)
        SourceCopy(directory).write((), (), phases)
        self._build(self._timed_recipe, directory)
        return Base(TIMED, self._timed_plan.converted(Draft), directory)

    def moved(self, label: str, loops: Sequence[Directive]) -> Base:
        """For loops that have been through `obstacle`."""
        directory = self.rewritten(loops).directory
        self._build(self.device_recipe, directory)
        return Base(label, self._device_plan.converted(Draft), directory)

    def rewritten(self, loops: Sequence[Directive]) -> SourceCopy:
        copy = SourceCopy(self._fresh_copy())
        copy.write(loops, {found for loop in loops for found in self._needs[loop]})
        return copy

    def obstacle(self, loop: Directive) -> str | None:
        """Finds what the loop needs on the device, and returns anything that is in the way."""
        copy, tried = SourceCopy(self._fresh_copy()), set[str]()
        needs = self._needs[loop] = set()
        try:
            while True:
                copy.write([loop], needs)
                missing = self._clang.missing_on_device(copy.directory)
                new = {symbol for symbol in missing - tried if unavailable([symbol])}
                found = {
                    declaration
                    for symbol in new
                    for declaration in self._clang.declarations(symbol, self._unchanged)
                }
                tried |= new
                if found <= needs:
                    break
                needs |= found
        except BuildError as error:
            return f"a device region cannot hold this: {self._secrets.in_message(str(error))}"
        if names := unavailable(sorted(missing)):
            return f"it uses {', '.join(names[:4])}, which only the host has"
        return None

    def _build(self, recipe: Recipe, directory: str) -> BuiltStep:
        """Gives its last step. The cache then holds the program, or why there is none."""
        assert recipe.separately is not None
        return self._cache.build(recipe.separately, directory)[-1]

    def _fresh_copy(self) -> str:
        restored = restore(self._original, Path(tempfile.mkdtemp(dir=self._scratch)))
        return restored.build_in or "."
