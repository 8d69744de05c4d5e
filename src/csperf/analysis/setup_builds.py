"""What two builds by --setup say of each other."""

from csperf.model.project import ProjectBuild

_COMPILERS = {"CC", "CXX", "FC", "RUSTC", "CUDACXX", "HIPCC"}


def idle_difference(first: ProjectBuild | None, second: ProjectBuild | None) -> str | None:
    """What the two were built from differently, if they came out the same all the same."""
    if not (first and second and first.products):
        return None
    if first.hashes != second.hashes:
        return None
    names = {name for name, _ in first.variables.items() ^ second.variables.items()}
    compilers = names & _COMPILERS
    flags = {name for name in names if name.endswith(("FLAGS", "LIBS"))}
    parts = [
        *(["the compiler"] if len(compilers) > 1 else compilers),
        *(["the flags"] if len(flags) > 1 else flags),
        *sorted(names - compilers - flags),
        *["the other --setup command"] * (first.command != second.command),
        *["the commit"] * (first.commit != second.commit),
    ]
    return " and ".join(parts) or None


def unchanged_binary(first: ProjectBuild | None, second: ProjectBuild | None) -> str | None:
    """The words that a claim must carry."""
    if first and second and (name := first.foreign_program):
        are_built_apart = (first.variables, first.command) != (second.variables, second.command)
        if first.commit != second.commit or (are_built_apart and name == second.foreign_program):
            return f"{name} is not from the project, and is the same for both"
    idle = idle_difference(first, second)
    return idle and f"{idle} changed nothing in the binary"


def have_same_libraries(first: ProjectBuild | None, second: ProjectBuild | None) -> bool:
    """True if nothing is known of them."""
    return not (first and second) or first.hashes == second.hashes
