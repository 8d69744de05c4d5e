"""What two builds by --setup say of each other."""

from csperf.model.project import ProjectBuild

_COMPILERS = {"CC", "CXX", "FC", "RUSTC", "CUDACXX", "HIPCC"}


def idle_difference(first: ProjectBuild | None, second: ProjectBuild | None) -> str | None:
    """What --setup was given differently, if both builds came out the same all the same."""
    if not (first and second and first.command and second.command and first.products):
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
    ]
    return " and ".join(parts) or None


def have_same_libraries(first: ProjectBuild | None, second: ProjectBuild | None) -> bool:
    """True if nothing is known of them."""
    return not (first and second) or first.hashes == second.hashes
