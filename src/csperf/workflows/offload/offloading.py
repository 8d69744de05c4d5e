"""`csperf offload`: builds and runs the program as it is, then tries each loop on a device."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from csperf.backends import openmp, registry
from csperf.build.builder import build_timeout_s
from csperf.build.object_cache import ObjectCache
from csperf.build.recipe import LOG, in_folder
from csperf.build.sources import source_type
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.device import Device
from csperf.model.errors import (
    BuildError,
    CsperfError,
    LaunchError,
    MissingError,
    TimeLimitError,
    UsageError,
)
from csperf.model.limits import MAX_VARIANTS
from csperf.model.offload import Offload, Region
from csperf.model.plan import Draft, Plan, Schedule
from csperf.model.progress import Display
from csperf.model.version import VERSION
from csperf.store import documents
from csperf.store.folder import Folder
from csperf.store.saved import SavedRun
from csperf.system.environment import secrets_of, workload_environment
from csperf.system.openmp_toolchain import find_offload_compiler
from csperf.system.parallel_commands import ParallelCommands
from csperf.targets.devices import pick_device
from csperf.targets.job import WorkDirs
from csperf.workflows.compare.bases import Base
from csperf.workflows.offload.comparisons import FAILS_ON_THE_CPU, OffloadContext, compare_loops
from csperf.workflows.offload.loops import Directive, Loop
from csperf.workflows.offload.patch import PATCH, patch_text
from csperf.workflows.offload.paths import portable
from csperf.workflows.offload.regions import (
    NO_LOOP,
    not_offloaded,
    placed,
    ranked,
    statement,
    with_cpu_time,
)
from csperf.workflows.offload.selection import SourceLine, labels_of, selected
from csperf.workflows.offload.variants import Variants, for_cpu
from csperf.workflows.run.enclosing import enclosing_folder
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.running import run_plan

_ORPHANED = "its `parallel` region is in another function; write it as a `parallel for`"
# The CPU build, the one with timers, and all loops together.
_MOST_REGIONS = MAX_VARIANTS - 3


def offload(
    draft: Draft,
    name: str | None,
    criteria: Criteria,
    rules: OutputRules,
    artifacts_dir: Path,
    display: Display,
    wanted: Sequence[SourceLine] = (),
) -> Offload:
    draft = msgspec.structs.replace(portable(draft), requested_backend=openmp.NAME)
    plan = complete_plan(draft, name)
    for source in plan.sources:
        if (known := source_type(source)) and known.backend:
            raise BuildError(f"{source} is device code already; measure it with `csperf run`")
    compiler, device = find_offload_compiler(plan.compiler), _device(plan)
    with (
        tempfile.TemporaryDirectory(prefix="csperf-offload-") as scratch,
        _offload_folder(artifacts_dir, plan.name) as folder,
    ):
        cache = ObjectCache(Path(scratch), ParallelCommands(scratch, build_timeout_s(plan)))
        context = OffloadContext(
            plan, criteria, rules, display, folder.path, cache, device.type == "gpu"
        )
        building = for_cpu(plan, compiler).converted(Draft, mode="build")
        original = _run(building, "original", None, context)
        architecture = plan.arch or device.architecture
        variants = Variants(plan, compiler, architecture, original, Path(scratch), cache)
        result = _try_loops(variants, wanted, device, context, folder)
        folder.write("offload.json", documents.encode(result))
    return msgspec.structs.replace(result, folder=str(folder.path))


@contextlib.contextmanager
def _offload_folder(parent: Path, name: str) -> Iterator[Folder]:
    """A failed build's message names its log, whose path is known once the folder is sealed."""
    try:
        with enclosing_folder(parent, name, "offload") as folder:
            yield folder
    except BuildError as error:
        raise BuildError(str(error).replace(in_folder(""), f"{folder.path}/")) from None


def _device(plan: Plan) -> Device:
    devices = registry.backend(openmp.NAME).list_devices(workload_environment(plan)).devices
    if not devices:
        raise MissingError(
            "no GPU was found, and the host offload device needs a clang that can offload as CC "
            "or on PATH; set CC in place of --compiler"
        )
    device = devices[pick_device(devices, plan.device, openmp.NAME) if plan.device else 0]
    if plan.arch and device.type != "gpu":
        raise MissingError(
            f"--arch {plan.arch} needs a GPU to run on; leave it out to try the loops on "
            f"{device.name}"
        )
    return device


def _run(draft: Draft, name: str, build_in: str | None, context: OffloadContext) -> SavedRun:
    work_dirs = WorkDirs(build_in=build_in, build_cache=context.cache)
    plan = complete_plan(draft, name, verbatim=True)
    outcome = run_plan(plan, context.folder, context.display, work_dirs)
    for failure in outcome.failures:
        if isinstance(failure, BuildError) and outcome.saved.folder:
            log = in_folder(f"{outcome.saved.folder.name}/{LOG}")
            raise BuildError(str(failure).replace(LOG, log, 1))
        raise failure
    return outcome.saved


def _run_baseline(cpu: Base, context: OffloadContext) -> None:
    once = msgspec.structs.replace(cpu.plan, schedule=Schedule(warmup=0, repeat=1))
    try:
        _run(once, "baseline", cpu.build_in, context)
    except BuildError as error:
        raise BuildError(
            f"it builds here but not in a private copy, so give its flags absolute paths: {error}"
        ) from None
    except (LaunchError, TimeLimitError) as error:
        raise CsperfError(f"{FAILS_ON_THE_CPU}: {error}") from None


def _try_loops(
    variants: Variants,
    wanted: Sequence[SourceLine],
    device: Device,
    context: OffloadContext,
    folder: Folder,
) -> Offload:
    every_loop = variants.loops()
    labels, loops = labels_of(every_loop), selected(every_loop, wanted)
    result = Offload(
        schema_version=1,
        tool_version=VERSION,
        statement=NO_LOOP,
        device=device,
        regions=(),
        together=None,
        patch=None,
    )
    if not loops:
        return result
    # A `parallel` goes by the label of its first loop.
    names: dict[Directive, str] = {}
    for loop in loops:
        if loop.parallel:
            names.setdefault(loop.parallel, labels[loop])
    if len(names) > _MOST_REGIONS:
        raise UsageError(
            f"{len(names)} regions are over the limit of {_MOST_REGIONS}; choose with --region"
        )
    _run_baseline(variants.cpu, context)
    moved, obstacles = _build_each(variants, names, context)
    outcome = compare_loops(variants, moved, names, context)
    has_targets = variants.has_target_regions()
    found = outcome.alone | {
        parallel: not_offloaded(names[parallel], why) for parallel, why in obstacles.items()
    }

    def timed(region: Region) -> Region:
        return with_cpu_time(region, outcome.final, has_targets)

    def region(loop: Loop) -> Region:
        own = timed(found[loop.parallel]) if loop.parallel else not_offloaded("", _ORPHANED)
        return placed(own, loop, labels[loop])

    regions = ranked([region(loop) for loop in loops])
    together = outcome.together and timed(outcome.together)
    patched, together = _for_the_patch(loops, regions, together)
    if patched:
        changes = variants.rewritten(patched).changes()
        folder.write(
            PATCH, patch_text(changes, variants.device_recipe, device, secrets_of(context.plan))
        )
    return msgspec.structs.replace(
        result,
        statement=statement(regions, outcome.final, device, len(every_loop), has_targets),
        regions=tuple(regions),
        together=together,
        patch=PATCH if patched else None,
        race=Path(outcome.final.comparison.folder or "").name,
    )


def _build_each(
    variants: Variants, names: Mapping[Directive, str], context: OffloadContext
) -> tuple[dict[Directive, Base], dict[Directive, str]]:
    """The builds of the loops that can move, and what keeps the others from the device."""

    def built(loop: Directive) -> Base | str:
        return variants.obstacle(loop) or variants.moved(names[loop], [loop])

    def show(finished: int) -> None:
        context.display.stage(f"Building regions: {finished} of {len(names)}")

    show(0)
    variants.check_device_build()
    results = list(zip(names, context.cache.commands.map(built, list(names), show), strict=True))
    return (
        {loop: base for loop, base in results if isinstance(base, Base)},
        {loop: obstacle for loop, obstacle in results if isinstance(obstacle, str)},
    )


def _for_the_patch(
    loops: Sequence[Loop], regions: Sequence[Region], together: Region | None
) -> tuple[list[Directive], Region | None]:
    best_first = sorted((region.rank, at) for at, region in enumerate(regions) if region.rank)
    parallels = (loops[at].parallel for _, at in best_first if regions[at].pays is not False)
    patched = list(dict.fromkeys(filter(None, parallels)))
    if together and together.status != "offloaded" and len(patched) > 1:
        reason = f"{together.reason}. So the patch has only the best loop"
        return patched[:1], msgspec.structs.replace(together, reason=reason)
    return patched, together
