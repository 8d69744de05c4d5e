"""Reads each kernel's registers, shared memory and spills from what its compiler wrote."""

import contextlib
import re
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from csperf.model.build import KernelResources
from csperf.system.demangle import demangle

# For sm_90 alone, nvlink adds the driver's own share to any kernel that uses shared memory.
_RESERVED_SHARED_BYTES = {"sm_90": 1024, "sm_90a": 1024}
# An ELF note's type, NT_AMDGPU_METADATA, and its owner. Its size comes just before them.
_AMDGPU_NOTE = struct.pack("<I", 32) + b"AMDGPU\0\0"


def from_nvcc(said: str, _program: Path) -> list[KernelResources]:
    """From the messages of `nvcc --resource-usage`.

    Under -rdc only nvlink's figures include the functions that a kernel calls in other files.
    """
    linked = list(_from_nvlink(said))
    final = {(kernel.name, kernel.architecture) for kernel in linked}
    return linked + [k for _, k in _from_ptxas(said) if (k.name, k.architecture) not in final]


def from_ptxas(said: str) -> dict[str, KernelResources]:
    """By their symbols, from the messages of a build for one architecture."""
    return dict(_from_ptxas(said))


def _from_nvlink(said: str) -> Iterator[KernelResources]:
    unbounded = re.findall(r"Stack size for entry function '(.+)' cannot be statically", said)
    for symbol, used, architecture in re.findall(
        r"Function properties for '(.+)':.*\n.*: (used \d+ registers.*) \(target: (\w+)\)", said
    ):
        figures = {unit: int(count) for count, unit in re.findall(r"(\d+) ([a-z ]+)", used)}
        shared_bytes = figures.get("bytes smem", 0) - _RESERVED_SHARED_BYTES.get(architecture, 0)
        yield KernelResources(
            name=demangle(symbol),
            architecture=architecture,
            registers=figures["registers"],
            shared_bytes=max(shared_bytes, 0),
            stack_bytes=None if symbol in unbounded else figures.get("stack"),
        )


def _from_ptxas(said: str) -> Iterator[tuple[str, KernelResources]]:
    for part in re.split(r"(?=Compiling entry function )", said)[1:]:
        entry = re.match(r"Compiling entry function '(.+)' for '(\w+)'", part)
        used = re.search(r"Used (\d+) registers.*", part)
        if entry is None or used is None:
            continue
        frame = re.search(
            rf"for {re.escape(entry[1])}\n\D*(\d+) bytes stack frame, "
            r"(\d+) bytes spill stores, (\d+) bytes spill loads",
            part,
        )
        shared = re.search(r"(\d+) bytes smem", used[0])
        kernel = KernelResources(
            name=demangle(entry[1]),
            architecture=entry[2],
            registers=int(used[1]),
            shared_bytes=int(shared[1]) if shared else 0,
            stack_bytes=int(frame[1]) if frame else None,
            spill_store_bytes=int(frame[2]) if frame else None,
            spill_load_bytes=int(frame[3]) if frame else None,
        )
        yield entry[1], kernel


def from_amdgpu(listing: str, program: Path) -> Iterator[KernelResources]:
    """Under -fgpu-rdc a listing is LLVM IR, and only the linked program has the figures."""
    if "; ModuleID" in listing:
        return (kernel for _, kernel in from_code_objects(program.read_bytes()))
    return _from_assembly(listing)


def _from_assembly(assembly: str) -> Iterator[KernelResources]:
    """From the YAML that ends the ISA listing of each architecture."""
    for metadata in re.findall(
        r"\.amdgpu_metadata\n(.*?)\.end_amdgpu_metadata", assembly, re.DOTALL
    ):
        target = re.search(r"amdhsa\.target:.*", metadata)
        for kernel in re.split(r"^  - ", metadata, flags=re.MULTILINE)[1:]:
            fields = dict(re.findall(r"^ {4}(\.\w+): +(\S+)$", f"    {kernel}", re.MULTILINE))
            if ".vgpr_count" in fields:
                yield _amdgpu_kernel(fields, target[0] if target else "")


def from_code_objects(program: bytes) -> Iterator[tuple[str, KernelResources]]:
    """With their symbols, from the same metadata as MessagePack in each code object's note."""
    for note in re.finditer(re.escape(_AMDGPU_NOTE), program):
        with contextlib.suppress(msgspec.DecodeError, struct.error):
            (size,) = struct.unpack_from("<I", program, note.start() - 4)
            metadata = msgspec.msgpack.decode(program[note.end() : note.end() + size], type=dict)
            for fields in metadata.get("amdhsa.kernels", ()):
                yield fields[".name"], _amdgpu_kernel(fields, metadata.get("amdhsa.target", ""))


def _amdgpu_kernel(fields: Mapping[str, Any], target: str) -> KernelResources:
    architecture = re.search(r"gfx\w+", target)
    # -fgpu-rdc makes a static kernel's name unique with a suffix.
    symbol = re.sub(r"\.(?:intern|static|anon)\.\w+$", "", fields[".name"].strip("'"))
    spills = (int(fields.get(f".{kind}_spill_count", 0)) for kind in ("sgpr", "vgpr"))
    return KernelResources(
        name=demangle(symbol),
        architecture=architecture[0] if architecture else "unknown",
        registers=int(fields[".vgpr_count"]),
        scalar_registers=int(fields[".sgpr_count"]),
        shared_bytes=int(fields[".group_segment_fixed_size"]),
        stack_bytes=int(fields[".private_segment_fixed_size"]),
        spilled_registers=sum(spills),
    )
