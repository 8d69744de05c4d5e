"""The command that installs a missing tool on this distribution."""

import os
import shutil
from typing import Literal

Need = Literal[
    "gcc",
    "g++",
    "clang",
    "gfortran",
    "rustc",
    "llvm",
    "opencl-headers",
    "opencl-driver",
    "hipcc",
    "rocprofiler",
    "openmp-offload",
]

_INSTALL = {
    "apt": "apt-get install",
    "dnf": "dnf install",
    "pacman": "pacman -S",
    "zypper": "zypper install",
}
# In the order of the managers above.
_PACKAGES: dict[Need, tuple[str, str, str, str]] = {
    "gcc": ("gcc libc6-dev", "gcc glibc-devel", "gcc", "gcc glibc-devel"),
    "g++": ("g++", "gcc-c++", "gcc", "gcc-c++"),
    "clang": ("clang", "clang", "clang", "clang"),
    "gfortran": ("gfortran", "gcc-gfortran", "gcc-fortran", "gcc-fortran"),
    "rustc": ("rustc", "rust", "rust", "rust"),
    "llvm": ("llvm libclang-rt-dev", "llvm compiler-rt", "llvm compiler-rt", "llvm"),
    "opencl-headers": (
        "opencl-headers ocl-icd-opencl-dev",
        "opencl-headers ocl-icd-devel",
        "opencl-headers ocl-icd",
        "opencl-headers ocl-icd-devel",
    ),
    "opencl-driver": ("pocl-opencl-icd", "pocl", "pocl", "pocl"),
    "hipcc": ("hipcc libamdhip64-dev", "hipcc rocm-hip-devel", "hip-runtime-amd", "hipcc"),
    "openmp-offload": (
        "clang-19 clang-tools-19 libomp-19-dev lld-19",
        "clang libomp-devel",
        "clang openmp",
        "clang libomp-devel",
    ),
    "rocprofiler": ("rocprofiler-sdk",) * 4,
}


def package_manager() -> str | None:
    return next((name for name, line in _INSTALL.items() if shutil.which(line.split()[0])), None)


def install_command(need: Need) -> str:
    """Debian's command stands in where the package manager is unknown."""
    manager = package_manager() or "apt"
    packages = _PACKAGES[need][list(_INSTALL).index(manager)]
    return f"{'sudo ' if os.geteuid() else ''}{_INSTALL[manager]} {packages}"
