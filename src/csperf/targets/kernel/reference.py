"""Gets the expected read-backs from the function or the file of --reference."""

import ast
import contextlib
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from csperf.analysis.answers.readbacks import in_type
from csperf.analysis.answers.values import Array, Value, decode, describe
from csperf.build.sources import require_file
from csperf.model.build import InputRole
from csperf.model.errors import CsperfError, ReferenceFailedError
from csperf.model.function import is_sent
from csperf.model.limits import DEFAULT_REFERENCE_TIMEOUT_S, MIN_REFERENCE_TIMEOUT_S
from csperf.model.record import Record
from csperf.model.reference import Reference
from csperf.model.text import counted
from csperf.store.inputs import save_inputs
from csperf.system.launcher import Invocation
from csperf.targets.interpreter import find_interpreter
from csperf.targets.job import Job
from csperf.targets.kernel.arguments import with_axes
from csperf.targets.kernel.fills import Data
from csperf.targets.kernel.given import KernelInputs, macros_of
from csperf.targets.worker_process import WORKER_SCRIPT, WorkerProcess

_ARGUMENTS = "kernel_args"


@dataclass(frozen=True)
class Computed:
    """`macros` has each one that the function could take, with None if it was not defined."""

    readbacks: list[Data]
    macros: dict[str, str | None]
    imported_files: tuple[str, ...] = ()


class _Reply(Record, frozen=True):
    answer: Any
    is_in_place: bool
    macro_names: tuple[str, ...]
    own_files: tuple[str, ...]


class ReferenceSource:
    """The --reference of one job."""

    def __init__(self, job: Job, reference: Reference) -> None:
        self._job, self.reference = job, reference
        # Under --against, the present reference judges both commits.
        self.root = job.base_directory if job.work_dirs.builds_checkout else job.build_directory
        source = reference.source
        self.title = source.rpartition(":")[2] if is_sent(source) else source
        if reference.file:
            require_file(reference.file, "--reference file", self.root)
            self._save([reference.file], "build/reference")

    def kernel_arguments(self) -> list[str]:
        """Those that the function's file lists. It is read, and not run."""
        if not (file := self.reference.file or "").endswith(".py"):
            return []
        try:
            statements = ast.parse(Path(self.root, file).read_bytes()).body
        except (SyntaxError, ValueError):  # the import will say where
            return []
        macros = macros_of(self._job.plan)
        for statement in reversed(statements):
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ) if name == _ARGUMENTS:
                    return [with_axes(text, macros) for text in _texts(value, file)]
        return []

    def compute(self, inputs: KernelInputs) -> Computed:
        if not self.reference.is_function:
            return Computed(self._fitted(self._loaded(), inputs), {})
        self._job.display.stage("Computing the reference")
        macros = macros_of(self._job.plan)
        try:
            reply, blobs = self._call(inputs, macros)
        except CsperfError as error:
            raise ReferenceFailedError(str(error)) from None
        readbacks = self._fitted(decode(reply.answer, blobs), inputs)
        before = (inputs.data[at] for at in inputs.readbacks)
        if reply.is_in_place and all(map(np.array_equal, readbacks, before)):
            raise ReferenceFailedError(
                f"{self.title} returns nothing and changes no buffer that is read back; return "
                "the expected values"
            )
        taken = {name: macros.get(name) for name in reply.macro_names}
        return Computed(readbacks, taken, reply.own_files)

    def save_imported(self, computed: Computed) -> None:
        """Each is named as the function's file is, so that `rerun` puts them back together."""
        file = self.reference.file or ""
        own = os.path.normpath(os.path.join(self.root, file))
        others = (it for it in computed.imported_files if it != own and os.path.isfile(it))
        is_absolute = os.path.isabs(file) and not is_sent(self.reference.source)
        named = [it if is_absolute else os.path.relpath(it, self.root) for it in others]
        self._save(named, "build/reference-imports")

    def _save(self, paths: list[str], directory: str) -> None:
        if self._job.keeps_evidence:
            files: list[tuple[InputRole, str]] = [("expected", path) for path in paths]
            self._job.findings.inputs += save_inputs(self._job.folder, directory, files, self.root)

    def _call(self, inputs: KernelInputs, macros: dict[str, str]) -> tuple[_Reply, list[bytearray]]:
        """The process ends here, so that it is neither beside a launch nor within its reach."""
        job = self._job
        request = {
            "do": "reference",
            "root": self.root,
            "function": self.reference.source,
            "title": self.title,
            "macros": {name: _macro_value(text) for name, text in macros.items()},
            "readbacks": inputs.readbacks,
            "arguments": [
                {
                    "position": position,
                    "name": inputs.names.get(position),
                    "is_output": inputs.is_output(position),
                    "dtype": data.dtype.str,
                    "shape": data.shape,
                    "blob": order,
                }
                for order, (position, data) in enumerate(inputs.data.items())
            ],
        }
        blobs = [data.reshape(-1).view(np.uint8) for data in inputs.data.values()]
        timeout_s = max(job.plan.timeout_s or DEFAULT_REFERENCE_TIMEOUT_S, MIN_REFERENCE_TIMEOUT_S)
        python = find_interpreter(self.reference.python, job.base_directory, job.environment)
        invocation = Invocation(python, [python, WORKER_SCRIPT], job.environment, self.root)
        with contextlib.closing(WorkerProcess(invocation, None)) as worker:
            return worker.ask(request, _Reply, f"the reference {self.title}", timeout_s, blobs)

    def _loaded(self) -> Value:
        try:
            loaded = np.load(Path(self.root, self.reference.source), allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return Array(loaded)
            with loaded:
                return {name: Array(np.asarray(array)) for name, array in loaded.items()}
        except (OSError, ValueError, EOFError, SyntaxError, zipfile.BadZipFile):
            raise ReferenceFailedError(
                f"{self.title} holds no arrays of numbers; write it with numpy.save or numpy.savez"
            ) from None

    def _fitted(self, answer: Value, inputs: KernelInputs) -> list[Data]:
        given = _in_order(answer, inputs)
        if len(given) != len(inputs.readbacks):
            titles = ", ".join(map(inputs.title, inputs.readbacks)) or "none can be written"
            raise ReferenceFailedError(
                f"{self.title} gives {counted(len(given), 'array')} for "
                f"{counted(len(inputs.readbacks), 'read-back')} ({titles}); give one for each, or "
                "choose the buffers with --readback-arg"
            )
        fitted = []
        for position, value in zip(inputs.readbacks, given, strict=True):
            try:
                fitted.append(_for_buffer(value, inputs.data[position]))
            except ValueError as error:
                raise ReferenceFailedError(
                    f"what {self.title} gives for {inputs.title(position)} {error}; make the "
                    "reference and the buffer agree"
                ) from None
        return fitted


def _texts(value: ast.expr, file: str) -> list[str]:
    match value:
        case ast.List(items) | ast.Tuple(items):
            texts = [it.value for it in items if isinstance(it, ast.Constant)]
            if len(texts) == len(items) and all(isinstance(text, str) for text in texts):
                return list(map(str, texts))
    raise ReferenceFailedError(
        f"{_ARGUMENTS} in {file} is not a list of plain strings; write each as for --kernel-arg"
    )


def _macro_value(text: str) -> int | float | str:
    with contextlib.suppress(ValueError):
        return int(text.rstrip("uUlL"), 0)
    with contextlib.suppress(ValueError):
        return float(text.removesuffix("f"))
    return text


def _in_order(answer: Value, inputs: KernelInputs) -> list[Value]:
    """A mapping's keys are the parameters' names or positions. NumPy's arr_N count in order."""
    if not isinstance(answer, dict):
        return answer if isinstance(answer, list) else [answer]
    by_key = {key.strip("'"): value for key, value in answer.items()}
    keys = [str(at) if str(at) in by_key else inputs.names.get(at, "") for at in inputs.readbacks]
    if all(key in by_key for key in keys):
        return [by_key[key] for key in keys]
    if len(by_key) == 1 or list(by_key) == [f"arr_{order}" for order in range(len(by_key))]:
        return list(by_key.values())
    raise ReferenceFailedError(
        f"the reference's arrays are named {', '.join(by_key) or 'nothing'}, and the read-backs "
        f"are {', '.join(map(inputs.title, inputs.readbacks))}; name each array after its "
        "parameter or its position"
    )


def _for_buffer(value: Value, before: Data) -> Data:
    if isinstance(value, int):
        value = Array(np.array(value))
    if not isinstance(value, Array):
        raise ValueError(f"is {describe(value)}, and not an array")
    values = in_type(value.values, before.dtype)
    is_other_shape = min(value.values.ndim, before.ndim) > 1 and values.shape != before.shape
    if values.size != before.size or is_other_shape:
        raise ValueError(f"has the shape {values.shape}, and the buffer {before.shape}")
    return values
