"""The kinds of workload. A new one is a subclass of `Kind`, and a line here."""

from csperf.model.plan import Settings
from csperf.targets.function.kind import PythonFunction
from csperf.targets.kernel_kind import BareKernel
from csperf.targets.program_kinds import BuiltProgram, PythonScript, ReadyCommand, SetUpCommand
from csperf.targets.workload import Kind

# The first that recognises a workload takes it.
KINDS: tuple[Kind, ...] = (
    PythonFunction(),
    PythonScript(),
    BareKernel(),
    BuiltProgram(),
    SetUpCommand(),
    ReadyCommand(),
)


def kind_of(settings: Settings) -> Kind:
    return next(kind for kind in KINDS if kind.recognises(settings))
