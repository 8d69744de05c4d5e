"""The table of options, in the order of --help. After a change, run `make generated`."""

import functools
from typing import TYPE_CHECKING, Any, get_args

from csperf.model import criteria, placement, plan
from csperf.options import value_types as types
from csperf.options.metric_choice import metric_texts
from csperf.options.option import Defaulted, Flag, FrontEnd, Option, Repeated, Single, Switch

if TYPE_CHECKING:
    from csperf.model.advice import Layout, Parallelism

DEFAULT_OFFLOAD_TIME_S = 10.0
DEFAULT_BUDGET, MOST_SEARCH_JOBS = 200, 4
DEFAULT_SEARCH_WARMUP, DEFAULT_SEARCH_TRIALS = 1, 7
DEFAULT_RACE_ROUNDS, DEFAULT_RACE_TIME_S = 50, 10.0
DEFAULT_STEP_WARMUP = 1
DEFAULT_RECENT = 10

_MEASURING = ("run", "compare", "tune", "bisect", "offload")
_VARYING = ("compare", "tune")
_RACING = (*_VARYING, "bisect")
_JUDGING = ("compare", "diff")
_WITH_ANSWERS = (*_MEASURING, "diff")
_AS_SAVED = "[default: as saved]"

# What is run

INPUT = Repeated(
    "input",
    types.any_text("FILE"),
    help="A SOURCE, as in csperf 0.2.0: --output then defaults to results/latest.json.",
    commands=("run",),
    front_ends=("cli",),
)
ARGS = Repeated(
    "args",
    types.WORDS,
    help="The program's arguments; with no source, the command.",
    commands=_MEASURING,
    front_ends=("api", "suite"),  # on a command line they follow --
    group="process",
    stored=("plan.arguments",),
)
VARY = Repeated(
    "vary",
    types.AXES,
    help="Make a variant for each value. AXIS is compiler, flags, device, define.NAME, env.NAME, "
    "or param.NAME, which fills {NAME} and goes to a function's make_args. Several axes multiply. "
    "A value may be a range: 16..128:16, or 1..64:x2.",
    help_in={
        "tune": "An axis of the search: compiler, flags, device, define.NAME, env.NAME, or "
        "param.NAME, which fills {NAME} and goes to a function; repeatable. A value may be a "
        "range: 16..128:16, or 1..64:x2."
    },
    commands=_VARYING,
)
WHERE = Repeated(
    "where",
    types.EXPRESSION,
    help="Keep only the combinations of --vary for which this holds, such as 'WORK <= TILE'; "
    "repeatable.",
    commands=_VARYING,
)
BASELINE = Repeated(
    "baseline",
    types.text("NAME|AXIS=VALUE"),
    help="The variant that the others are set against, by its name or by values of its axes; "
    "repeatable.  [default: the first]",
    commands=("compare",),
)
BY = Single(
    "by",
    types.text("AXIS"),
    help="Compare along this axis of --vary, at each value of the others. `variant` stands for "
    "the listed sources or commands.",
    commands=("compare",),
)
LABEL = Repeated(
    "label",
    types.any_text("NAME"),
    help="Names a variant. Give it once for each variant, in order, or once as a template over "
    "the axes, such as '{compiler} {flags}'.",
    commands=("compare",),
)
DEFAULT = Repeated(
    "default",
    types.VARIABLES,
    help="An axis's value in the configuration to beat; repeatable.  [default: its first]",
    commands=("tune",),
)
BUDGET = Single(
    "budget",
    types.text("N|TIME", in_python="int | str"),
    help="How many configurations to try, or for how long, such as 60s.  "
    f"[default: {DEFAULT_BUDGET}]",
    commands=("tune",),
)
FILTER = Repeated(
    "filter",
    types.text("REGEX"),
    help="Only benchmarks whose names match; repeatable.",
    help_in={"history": "Only series whose names match; repeatable."},
    commands=("suite", "history"),
)
BRANCH = Single(
    "branch",
    types.text("NAME"),
    help="Leave out the results of other branches.",
    commands=("history",),
)
JOIN_MACHINES = Flag(
    "join_machines",
    help="Put unlike machines in one series, with a mark at each switch.",
    commands=("history",),
)
AGAINST = Single(
    "against",
    types.text("GITREF"),
    help="Build the baseline from this commit.",
    help_in={"suite": "Race each against itself at this commit."},
    commands=("compare", "suite"),
)
SETUP = Single(
    "setup",
    types.text("CMD"),
    help="Your own build command. It runs in a private copy of the project for each commit, "
    "compiler, set of flags, {NAME} or build variable.",
    commands=("run", *_RACING),
    stored=("plan.setup",),
)
FROM_WORKING_TREE = Repeated(
    "from_working_tree",
    types.FILE,
    help="Put today's file or directory in each checkout, such as a newer benchmark; repeatable.",
    commands=("run", *_RACING),
    stored=("plan.from_working_tree",),
)
BENCHMARK = Single(
    "benchmark",
    types.text("NAME"),
    help="The one to judge, in a Google Benchmark program that has several.",
    commands=("bisect",),
)
IMPROVEMENT = Flag(
    "improvement", help="Find the commit that made it better, not worse.", commands=("bisect",)
)
REGION = Repeated(
    "region",
    types.SOURCE_LINE,
    help="Try only the loop at this line; repeatable.  [default: all]",
    commands=("offload",),
)
BACKEND = Single(
    "backend",
    types.text("NAME"),
    help="One of `csperf list-backends`.  [default: by extension]",
    help_in={
        "compare": "Give it once, or once for each variant.  [default: by extension]",
        "calibrate": "cpu, opencl, cuda, hip or gpu.  [default: cpu]",
        "list-devices": "A backend, or gpu for the GPUs of all.  [default: cpu]",
    },
    commands=("run", "compare", "tune", "calibrate", "list-devices", "bisect"),
    per_variant=True,
    stored=("plan.requested_backend",),
)
BACKEND_OPTION = Repeated(
    "backend_option",
    types.VARIABLES,
    help="Set an option that the backend declares; repeatable.",
    plural="backend_options",
    stored=("plan.backend_options",),
    gather=dict,
)

# How often

WARMUP = Single(
    "warmup",
    types.WARMUP,
    help="Launches before the trials; auto goes on until the times level off.  "
    f"[default: {plan.DEFAULT_WARMUP}]",
    help_in={
        "bisect": f"Launches before each race.  [default: {plan.DEFAULT_WARMUP}, and "
        f"{DEFAULT_STEP_WARMUP} in a step]",
        "tune": "Launches before each configuration's trials.  "
        f"[default: {DEFAULT_SEARCH_WARMUP}, and {plan.DEFAULT_WARMUP} in the final rounds]",
    },
    commands=_MEASURING,
    stored=("plan.schedule.warmup",),
)
REPEAT = Single(
    "repeat",
    types.TRIALS,
    help="Exactly this many rounds.",
    help_in={
        "bisect": "Exactly this many rounds in each race.",
        "run": f"Trials.  [default: {plan.DEFAULT_REPEAT}]",
        "tune": f"Trials of each configuration in the search.  [default: {DEFAULT_SEARCH_TRIALS}]",
        "rerun": f"Trials.  {_AS_SAVED}",
    },
    commands=(*_MEASURING, "rerun"),
    stored=("plan.schedule.repeat",),
    replaces="max_rounds",
)
PRECISION = Single(
    "precision",
    types.PERCENTAGE,
    help="Go on until the median is known to within this, such as 1%.",
    commands=("run",),
    stored=("plan.schedule.precision",),
)
MAX_ROUNDS = Single(
    "max_rounds",
    types.TRIALS,
    help=f"Stop after this many rounds.  [default: {criteria.DEFAULT_MAX_ROUNDS}]",
    help_in={
        "bisect": f"For each race.  [default: {criteria.DEFAULT_MAX_ROUNDS}, and twice that in a "
        "confirmation]",
        "tune": "For the race, and again for the confirmation.  "
        f"[default: {DEFAULT_RACE_ROUNDS} and {criteria.DEFAULT_MAX_ROUNDS}]",
    },
    commands=_RACING,
    replaces="repeat",
)
MAX_TIME = Single(
    "max_time",
    types.SECONDS,
    help="Start no trial after this.  "
    f"[default: {plan.DEFAULT_PRECISION_TIME_S:g} with --precision]",
    help_in={
        "bisect": f"For each race.  [default: {criteria.DEFAULT_MAX_TIME_S:g}, and twice that in "
        "a confirmation]",
        "compare": "Start no round after this, unless a verdict needs more.  "
        f"[default: {criteria.DEFAULT_MAX_TIME_S:g}]",
        "tune": "For the race, and again for the confirmation.  "
        f"[default: {DEFAULT_RACE_TIME_S:g} and {criteria.DEFAULT_MAX_TIME_S:g}]",
        "offload": f"For the race.  [default: {DEFAULT_OFFLOAD_TIME_S:g}]",
    },
    commands=_MEASURING,
    stored=("plan.schedule.max_time_s",),
)

# What is measured

METRIC = Repeated(
    "metric",
    types.any_text("NAME"),
    help="What to measure: host_time, cpu_time, device_time, peak_memory, cpu_energy, code_size, "
    "compile_time, a counter, kernel:NAME, phase:NAME, or NAME=REGEX for a number that the program "
    "prints; repeatable.",
    help_in={
        "bisect": "What got worse: one of compare's metrics.  "
        "[default: device_time on a device, else host_time]",
        "diff": "As for compare, or the name of one that the runs declare; repeatable.  "
        "[default: those that each benchmark declares]",
        "history": "The name of a metric to follow; repeatable.  "
        "[default: those that each result was judged by]",
        "tune": "What to tune for: one of compare's metrics.  "
        "[default: device_time on a device, else host_time]",
    },
    commands=("run", "tune", *_JUDGING, "bisect", "history"),
    plural="metrics",
    read_back=lambda saved: metric_texts(saved.metrics),
)
HIGHER_IS_BETTER = Flag(
    "higher_is_better",
    help="The number that --metric reads from the output is a rate.",
    read_back=lambda saved: any(choice.higher_is_better for choice in saved.metrics),
)
NO_PERF = Flag("no_perf", help="Read no CPU counters.", stored=("plan.counters",), sets=False)
NO_ENERGY = Flag("no_energy", help="Read no CPU energy.", stored=("plan.energy",), sets=False)

# How it is built and launched

DEVICE = Single(
    "device",
    types.text("ID", int | str, "int | str"),
    help="Index, UUID or PCI id of the device.",
    help_in={"calibrate": "Index, UUID or PCI id.  [default: 0]", "rerun": _AS_SAVED},
    commands=(*_MEASURING, "rerun", "calibrate"),
    group="device",
    suits_all=("0",),
    stored=("plan.device",),
)
ARCH = Single(
    "arch",
    types.text("ARCH"),
    help="The GPU architecture to build for, such as sm_90.  [default: the GPU's]",
    commands=_MEASURING,
    group="architecture",
    stored=("plan.arch",),
)
COMPILER = Single(
    "compiler",
    types.text("EXE", in_python="str | Path"),
    help="The compiler.  [default: CC, CXX, FC or RUSTC; else clang, gcc, gfortran or rustc]",
    help_in={"rerun": _AS_SAVED},
    commands=(*_MEASURING, "rerun"),
    group="compiler",
    stored=("plan.compiler",),
)
COMPILER_FLAG = Repeated(
    "compiler_flag",
    types.text("FLAG"),
    help="Pass one flag to the compiler; repeatable.",
    commands=_MEASURING,
    group="build",
    plural="compiler_flags",
    stored=("plan.compiler_flags",),
)
TRAIN = Repeated(
    "train",
    types.any_text("ARGS"),
    help="The arguments of a training run for -fprofile-use, quoted together; repeatable.  "
    "[default: those that are measured]",
    group="compiler",
    stored=("plan.train",),
)
STDIN_FILE = Single(
    "stdin_file",
    types.FILE,
    help="Each launch's standard input.",
    commands=_MEASURING,
    group="process",
    stored=("plan.stdin_file",),
)
TIMEOUT = Single(
    "timeout",
    types.SECONDS,
    help="Stop a launch that takes longer than this.",
    commands=_MEASURING,
    stored=("plan.timeout_s",),
)
CPU_AFFINITY = Single(
    "cpu_affinity",
    types.CPUS,
    help="Pin the program to CPUs such as 2, 0,2 or 0-3.",
    commands=_MEASURING,
    stored=("plan.cpu_affinity",),
)
ENV = Repeated(
    "env",
    types.VARIABLES,
    help="Set an environment variable; repeatable.",
    help_in={"rerun": "Set a variable, or supply a value that was withheld; repeatable."},
    commands=(*_MEASURING, "rerun"),
    stored=("plan.env",),
    gather=dict,
)
CWD = Single(
    "cwd",
    types.text("DIR", in_python="str | Path"),
    help="The program's working directory.",
    commands=_MEASURING,
    group="directory",
    stored=("plan.cwd",),
)
SHELL = Flag(
    "shell",
    help="Run through sh, whose start-up is then timed too.",
    commands=_MEASURING,
    group="process",
    stored=("plan.shell",),
)
HARNESS = Defaulted(
    "harness",
    types.choice(get_args(plan.HarnessChoice)),
    "auto",
    help="Judge each benchmark inside the program by its own time. auto recognises a program that "
    "is linked with Google Benchmark; none times the process.",
    group="process",
    suits_all=("auto", "none"),
    stored=("plan.harness",),
)
SEED = Single(
    "seed",
    types.INDEX,
    help="Seeds the random choices.  [default: a new one]",
    commands=_MEASURING,
    stored=("plan.seed",),
    read_back=lambda saved: saved.seed,  # 0 too, since the default is a new one
)
PREPARE = Single(
    "prepare",
    types.text("CMD"),
    help="Run in sh before each launch, untimed.",
    help_in={"compare": "Run in sh before each launch, untimed. Once, or once for each variant."},
    commands=_MEASURING,
    per_variant=True,
    stored=("plan.prepare",),
)
CLEANUP = Single(
    "cleanup",
    types.text("CMD"),
    help="Run in sh after the last launch of each variant, untimed.",
    commands=_MEASURING,
    stored=("plan.cleanup",),
)
OK_EXIT = Single(
    "ok_exit",
    types.EXIT_CODES,
    help="Exit codes that are no failure, beside 0, such as 1 for grep with no match. Variants "
    "that exit differently have different answers.",
    commands=_MEASURING,
    group="process",
    stored=("plan.ok_exit",),
)
TRACE = Single(
    "trace",
    types.choice(get_args(plan.TraceMode)),
    help="How often a traced launch follows a trial.  [default: each]",
    commands=("run",),
    group="tracing",
    suits_all=("each", "off"),
    stored=("plan.trace",),
)
ALLOW_UNVERIFIED = Flag(
    "allow_unverified",
    help="Exit 0 without proof of a device run.",
    commands=("run",),
    stored=("plan.allow_unverified",),
)

# Verdicts

DRIFT = Defaulted(
    "drift",
    types.MARGIN,
    types.MARGIN.format(criteria.DEFAULT_DRIFT),
    help="How far the machine may have moved between the runs.",
    commands=("diff",),
    group="verdict",
)
THRESHOLD = Defaulted(
    "threshold",
    types.MARGIN,
    types.MARGIN.format(criteria.DEFAULT_THRESHOLD),
    help="A change within this gets the verdict `same`.",
    help_in={
        "bisect": "Ends that are within this do not differ.",
        "history": "A change within this is not reported.",
    },
    commands=(*_JUDGING, "tune", "bisect", "history"),
    group="verdict",
    stored=("criteria.threshold",),
)
CONFIDENCE = Defaulted(
    "confidence",
    types.CONFIDENCE,
    types.CONFIDENCE.format(criteria.DEFAULT_CONFIDENCE),
    help="The confidence of all the intervals together.",
    help_in={"bisect": "That of all the confirmations together."},
    commands=(*_JUDGING, "tune", "bisect"),
    group="verdict",
    stored=("criteria.confidence",),
)
FAIL_ABOVE = Single(
    "fail_above",
    types.MARGIN,
    help="Exit 3 if a candidate is this much worse.",
    help_in={
        "history": "Exit 3 if a confirmed recent change made a series this much worse.",
        "suite": "Exit 3 if any candidate is this much worse.",
    },
    commands=(*_JUDGING, "suite", "history"),
    group="verdict",
    stored=("criteria.fail_above",),
)
RECENT = Single(
    "recent",
    types.count(1),
    help=f"A change is recent if it lies in a series' last N values.  [default: {DEFAULT_RECENT}]",
    commands=("history",),
)
STRICT = Flag(
    "strict",
    help="Exit 6 if a verdict or the --fail-above gate stays undecided.",
    help_in={
        "bisect": "Exit 6 unless one commit is confirmed.",
        "history": "Exit 6 if the --fail-above gate stays undecided.",
        "tune": "Exit 6 if the winner cannot be told from the default.",
    },
    commands=(*_JUDGING, "tune", "suite", "bisect", "history"),
    group="verdict",
    stored=("criteria.strict",),
)
EXPLAIN = Flag(
    "explain",
    help="After the verdict, sample untimed launches and name the functions whose time changed.",
    help_in={"bisect": "Name the function, as it does anyway; refuse a metric that has none."},
    commands=("compare", "bisect"),
    group="verdict",
    stored=("criteria.explain",),
)
NO_EXPLAIN = Flag(
    "no_explain", help="End with the commit, and name no function.", commands=("bisect",)
)
PLACEMENT = Defaulted(
    "placement",
    types.choice(get_args(placement.PlacementChoice)),
    "auto",
    help="Where a round's launches run. same-core: in turn, on one core. shared-core: at once on "
    "one core, judged by CPU time. auto starts them on one core if each uses only one.",
    commands=_RACING,
    group="placement",
    suits_all=("auto", "free"),
    stored=("criteria.placement",),
)
LAYOUTS = Defaulted(
    "layouts",
    types.LAYOUTS,
    "auto",
    help="How many code layouts a verdict must hold over. auto relinks while the answer is open; "
    "1 judges the programs as linked.",
    commands=_RACING,
    group="build",
    suits_all=("auto", "1"),
    stored=("criteria.layouts",),
)

# Answers

CHECK_OUTPUT = Switch(
    "check_output",
    help="Fail if the outputs differ or cannot be checked; or do not compare them.",
    commands=(*_JUDGING, "tune", "offload", "bisect"),
    group="answer",
    stored=("rules.check",),
)
EXPECT = Single(
    "expect",
    types.FILE,
    help="Exit 5 unless every launch prints this. For a .cl file, a .npy is its first read-back.",
    group="answer",
    stored=("plan.expect.file",),
)
REFERENCE = Single(
    "reference",
    types.text("FILE.py:NAME", in_python="str | Path | Callable[..., object]"),
    help="Computes a kernel's read-backs from its inputs; exit 5 unless every launch gives them. "
    "A .npy or .npz file can stand for it.",
    group="kernel",
    stored=("plan.reference.source",),
)
IGNORE_OUTPUT = Repeated(
    "ignore_output",
    types.text("REGEX"),
    help="Leave what matches out when outputs are compared; repeatable.",
    commands=_WITH_ANSWERS,
    group="answer",
    stored=("plan.expect.ignore", "rules.ignore"),
)
RTOL = Single(
    "rtol",
    types.TOLERANCE,
    help="Relative tolerance of numbers.  [default: 1e-5; 0 for whole ones]",
    commands=_WITH_ANSWERS,
    group="answer",
    stored=("plan.expect.rtol", "plan.reference.rtol", "rules.rtol"),
)
ATOL = Single(
    "atol",
    types.TOLERANCE,
    help="Absolute tolerance of numbers.  [default: 1e-8; 0 for whole ones]",
    commands=_WITH_ANSWERS,
    group="answer",
    stored=("plan.expect.atol", "plan.reference.atol", "rules.atol"),
)
CHECK_FILE = Repeated(
    "check_file",
    types.FILE,
    help="Also compare this file, which each launch writes; repeatable.",
    commands=(*_RACING, "offload"),
    group="files",
    plural="check_files",
    stored=("rules.files",),
)

# Bare kernels

KERNEL_NAME = Single(
    "kernel_name",
    types.text("NAME"),
    help="Kernel file: the kernel to launch, or an instance of a template, such as scale<float>.  "
    "[default: the file's first]",
    group="kernel",
    stored=("plan.kernel.name",),
)
GLOBAL_SIZE = Single(
    "global_size",
    types.SIZES,
    help="Kernel file: work items, or threads, in all.  [default: 1024]",
    group="kernel",
    stored=("plan.kernel.global_size",),
)
LOCAL_SIZE = Single(
    "local_size",
    types.SIZES,
    help="Kernel file: work items in a group, or threads in a block.  [default: 64 if it fits]",
    group="kernel",
    stored=("plan.kernel.local_size",),
)
KERNEL_ARG = Repeated(
    "kernel_arg",
    types.any_text("SPEC"),
    help="Kernel file: one for each parameter: buffer:TYPE:ACCESS:COUNT[:FILL], scalar:TYPE:VALUE "
    "or local:TYPE:COUNT. FILL is a number, random[=SEED] or a .npy file. For CUDA and HIP, a last "
    "local one is dynamic shared memory.  [default: inferred]",
    group="kernel",
    plural="kernel_args",
    stored=("plan.kernel.arguments",),
)
READBACK_ARG = Repeated(
    "readback_arg",
    types.INDEX,
    help="Kernel file: copy this parameter's buffer back after each launch, counting from 0.",
    group="kernel",
    plural="readback_args",
    stored=("plan.kernel.readbacks",),
    gather=lambda positions: tuple(dict.fromkeys(positions)),
)
RESET_BUFFERS = Flag(
    "reset_buffers",
    help="Kernel file: upload the buffers again before each launch.",
    group="kernel",
    stored=("plan.kernel.reset_buffers",),
)
KERNEL_FLOPS = Single(
    "flops",
    types.text("EXPR", int | float | str, "float | str"),
    help="The operations of one launch of a kernel, such as '2*n**3'; adds GFLOP/s.",
    group="kernel",
    stored=("plan.work.flops",),
)
KERNEL_BYTES = Single(
    "bytes",
    types.text("EXPR", int | float | str, "float | str"),
    help="The bytes that one launch of a kernel reads and writes; adds GB/s.",
    group="kernel",
    stored=("plan.work.bytes",),
)
KERNEL_PROFILE = Single(
    "device_profile",
    types.FILE,
    help="From `csperf calibrate`: the roof for --flops and --bytes.  "
    "[default: the device's newest in --artifacts-dir]",
    group="kernel",
    stored=("plan.work.device_profile",),
)

# Python functions

MAKE_ARGS = Single(
    "make_args",
    types.text("FILE.py:NAME", in_python="str | Callable[..., Sequence[object]]"),
    help="Returns a function's arguments, anew for each call.  [default: the baseline's make_args]",
    help_in={"run": "Returns a function's arguments, anew for each call.  [default: make_args]"},
    group="function",
    stored=("plan.function.make_args",),
)
PARAM = Repeated(
    "param",
    types.VARIABLES,
    help="A keyword for make_args, or for the function; repeatable.",
    group="function",
    plural="params",
    stored=("plan.function.parameters",),
    gather=dict,
)
PYTHON = Single(
    "python",
    types.text("EXE", in_python="str | Path"),
    help="Runs a .py script, or calls the function or a kernel's --reference.  "
    "[default: the active environment's, else csperf's]",
    group="python",
    # A script's plan takes it over from there.
    stored=("plan.function.python",),
    read_back=lambda saved: saved.function.python if saved.function else saved.interpreter,
)
CACHE = Single(
    "cache",
    types.choice(("warm", "cold")),
    help="cold empties the CPU's and GPU's caches before each call of a function, or the "
    "device's before each launch of a kernel file.  [default: warm]",
    group="cache",
    # A kernel's plan takes it over from there.
    stored=("plan.function.cache",),
    read_back=lambda saved: next(
        (it.cache for it in (saved.function, saved.kernel) if it and it.cache != "warm"), None
    ),
)

NO_EXTRA_INPUTS = Flag(
    "no_extra_inputs",
    help="Check a function only on the values of make_args, not also scaled or with other signs.",
    commands=_RACING,
    group="function",
    stored=("rules.extra_inputs",),
    sets=False,
)

# How far to go, and where

PLAN_ONLY = Flag(
    "plan_only",
    help="Record the commands, and run none.",
    help_in={"suite": "Check the file, list the commands, and run none."},
    commands=("run", "suite"),
    front_ends=("cli", "api"),
)
BUILD_ONLY = Flag(
    "build_only",
    help="Build, and launch nothing.",
    help_in=dict.fromkeys(_VARYING, "Only build each, and list its kernels' registers and memory."),
    group="build",
    commands=("run", *_VARYING),
)
RESUME = Single(
    "resume",
    types.path("FOLDER"),
    help="Measure only what this folder lacks.",
    commands=("tune", "suite", "bisect"),
)
SHARD = Single(
    "shard", types.SHARD, help="Only every Nth benchmark, from the Ith.", commands=("suite",)
)
MERGE = Flag(
    "merge",
    help="Make one folder of the shards' folders, given in place of FILE.",
    commands=("suite",),
)
EXECUTOR = Defaulted(
    "executor",
    types.choice(("local", "slurm")),
    "local",
    help="Where the benchmarks run.",
    help_in={"tune": "Where the configurations run."},
    commands=("tune", "suite"),
)
SLURM = Repeated(
    "slurm",
    types.VARIABLES,
    help="What each Slurm task asks for: a key of a suite's [slurm] table, such as partition=gpu "
    "or gpus=1; repeatable.",
    commands=("tune",),
)
JOBS = Single(
    "jobs",
    types.count(1, 1024),
    help="Builds at once.  [default: one for each CPU]",
    help_in={"tune": f"Builds at once.  [default: one for each CPU, up to {MOST_SEARCH_JOBS}]"},
    commands=("tune", "suite"),
)
NO_CACHE = Flag("no_cache", help="Use no build of an earlier suite.", commands=("suite",))

# Advice

_COUNT, _BYTES = types.amount("N", ""), types.amount("BYTES", "B")
_BANDWIDTH = types.amount("BYTES/S", "B")
FIGURES = tuple(
    Single(name, value_type, help=text, commands=("advise",))
    for name, value_type, text in (
        ("cpu_time", types.MILLISECONDS, "Of the part that would move, such as 372s."),
        ("phase_share", types.SHARE, "That part's share of the program's time."),
        ("items", _COUNT, "Independent items of work."),
        ("flops", types.amount("N", "FLOP", zero=True), "Operations in all."),
        ("bytes", _BYTES, "Read and written in the device's memory, in all."),
        (
            "transfer_bytes",
            types.amount("BYTES", "B", zero=True),
            "To and from the device, such as 110MB.",
        ),
        ("launches", _COUNT, "Kernel launches in all.  [default: 1]"),
        ("working_set", _BYTES, "Held on the device at once."),
        ("peak_flops", types.amount("N/S", "FLOP"), "The device's peak rate, such as 82.6TFLOP/s."),
        ("memory_bandwidth", _BANDWIDTH, "Of the device's memory, such as 960GB/s."),
        ("link_bandwidth", _BANDWIDTH, "Between host and device."),
        ("launch_latency", types.MILLISECONDS, "Of one kernel launch.  [default: 10us]"),
        ("device_memory", _BYTES, "The device's memory, such as 24GiB."),
    )
)
LAYOUT: "Single[Layout]" = Single(
    "layout",
    types.choice(("contiguous", "strided", "objects")),
    help="How the data lies in memory.",
    commands=("advise",),
)
PARALLELISM: "Single[Parallelism]" = Single(
    "parallelism",
    types.choice(("independent", "separable", "serial")),
    help="How the items of work depend on each other.",
    commands=("advise",),
)
PHASE = Single(
    "phase",
    types.text("NAME"),
    help="The CPU run's phase that would move.  [default: its longest]",
    commands=("advise",),
)
DEVICE_PROFILE = Single(
    "device_profile", types.path("FILE"), help="From `csperf calibrate`.", commands=("advise",)
)
FP64 = Flag("fp64", help="Use the profile's FP64 rate.", commands=("advise",))

# Results

EXPORT_FORMAT = Single(
    "format",
    types.choice(("csv", "markdown", "hyperfine", "bencher", "github-action-benchmark", "t4")),
    help="The format to write.",
    commands=("export",),
    required=True,
)
REPORT_FORMAT = Defaulted(
    "format",
    types.choice(("html", "pdf", "both")),
    "html",
    help="A PDF needs the `pdf` extra.",
    commands=("visualize",),
)
REPORT_FILE = Defaulted(
    "output",
    types.path("FILE"),
    "results/report.html",
    help="The suffix follows the format.",
    commands=("visualize",),
)
OUTPUT = Single(
    "output",
    types.path("FILE"),
    help="Also write one JSON file, and a CSV.",
    help_in={
        "diff": "Also write the JSON here.",
        "calibrate": "Also write the profile here.",
        "advise": "Also write a page, if it ends in .html; else the JSON, which `visualize` draws.",
        "export": "The file to write.  [default: standard output]",
        "history": "Also write one HTML page, which links to the results by relative paths.",
    },
    commands=("run", "diff", "calibrate", "advise", "export", "history"),
    front_ends=("cli", "api"),
)
OUTPUT_DIR = Defaulted(
    "output_dir",
    types.path("DIR"),
    "results/quickstart",
    help="Gets the examples and the result.",
    commands=("quickstart",),
)
CSV = Single("csv", types.path("FILE"), help="Also write the figures as CSV.", commands=("diff",))
DERIVED_CONFIG = Single(
    "derived_config",
    types.path("FILE"),
    help="Derived metrics and rules, in JSON or YAML.",
    commands=("diff",),
)
MARKDOWN = Single(
    "markdown",
    types.path("FILE"),
    help="Append a summary to this file.",
    commands=(*_JUDGING, "suite", "history"),
    front_ends=("cli", "api"),
)
EXPORT_JSON, EXPORT_CSV, EXPORT_MARKDOWN = (
    Single(
        f"export_{name.lower()}",
        types.path("FILE"),
        help=f"Write the host times as hyperfine's {name}.",
        commands=("run", "compare"),
        front_ends=("cli",),
    )
    for name in ("JSON", "CSV", "Markdown")
)
NAME = Single(
    "name",
    types.any_text("NAME"),
    help="Names the result and its folder.",
    commands=(*_MEASURING, "rerun"),
    front_ends=("cli", "api"),  # each benchmark of a suite has one of its own
)
ARTIFACTS_DIR = Defaulted(
    "artifacts_dir",
    types.path("DIR"),
    "artifacts",
    help="Where the folder goes.",
    commands=(*_MEASURING, "rerun", "suite", "calibrate"),
    front_ends=("cli", "api"),
)
JSON = Flag(
    "json",
    help="Print one JSON document.",
    commands=(
        *(*_WITH_ANSWERS, "suite", "rerun", "calibrate", "advise", "profile", "verify", "doctor"),
        *("quickstart", "list-backends", "list-devices", "gpuinfo", "cpuinfo", "deviceinfo"),
        "history",
    ),
    front_ends=("cli",),
)

# Every entry above, so that a new one needs no second line.
OPTIONS: tuple[Option[Any], ...] = tuple(
    option
    for value in list(globals().values())
    for option in (value if isinstance(value, tuple) else (value,))
    if isinstance(option, Option)
)


@functools.cache
def options_of(*commands: str) -> tuple[Option[Any], ...]:
    return tuple(option for option in OPTIONS if not set(commands).isdisjoint(option.commands))


def taken_by(front_end: FrontEnd, *commands: str) -> list[Option[Any]]:
    return [option for option in options_of(*commands) if front_end in option.front_ends]
