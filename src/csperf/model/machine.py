"""The machine and the checkout that a run came from."""

from csperf.model.record import Count, Record


class Cpu(Record, frozen=True, kw_only=True):
    cpu_model: str | None
    cpu_vendor: str | None
    architecture: str
    logical_cpus: Count | None
    usable_cpus: Count
    threads_per_core: Count | None
    cores_per_socket: Count | None
    sockets: Count | None
    l1d_cache: str | None
    l1i_cache: str | None
    l2_cache: str | None
    l3_cache: str | None
    hypervisor: str | None
    governors: tuple[str, ...]


class Machine(Record, frozen=True, kw_only=True):
    hostname: str
    platform: str
    distribution: str | None
    python: str
    memory_bytes: Count
    cpu: Cpu


class GitState(Record, frozen=True):
    """`dirty` is true when tracked files differ from the commit."""

    commit: str | None
    branch: str | None
    dirty: bool
    # They put results in the order of their commits. Older folders lack them.
    committed_utc: str | None = None
    parents: tuple[str, ...] = ()
