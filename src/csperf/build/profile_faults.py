"""Recognises a profile-guided build that did not get its profile."""

import re

from csperf.model.text import excerpt

LET_CSPERF_TRAIN = "with -fprofile-use and no path, csperf trains a program for the CPU itself"

USE_FLAG = re.compile(
    r"(?:-fprofile-(?:instr-)?use|-C ?profile-use)(?:=(?P<path>[^\s'\"]*))?(?![\w-])"
    r"|-fbranch-probabilities"
)
# Each hides a warning below.
SILENCER = re.compile(
    r"(?:-Wp,)?-w|--no-warnings|-Wno-(?:everything|missing-profile|coverage-mismatch|backend-plugin"
    r"|profile-instr-[\w-]+)|(?:-Cllvm-args=)?--?no-pgo-warn-mismatch(?:=true|=1)?"
)
# The words of gcc, of clang's front end, and of LLVM, which rustc shares.
_FAULTS = {
    "found no profile": re.compile(
        rb"^.*(?:\[-W(?:error=)?missing-profile\]|profile count data file not found"
        rb"|not found in profile data|no profile data available for|[Cc]ould not read profile"
        rb"|[Ee]rror in reading profile|profile-use` does not exist"
        rb"|profile data may be incomplete)",
        re.MULTILINE,
    ),
    "found a profile that does not match its code": re.compile(
        rb"^.*(?:\[-W(?:error=)?coverage-mismatch\]|does not match its profile data"
        rb"|\(hash mismatch\)|\(counter mismatch\)|profile data may be out of date"
        rb"|is not a gcov data file|\.gcda\S* is version|unsupported instrumentation profile"
        rb"|invalid instrumentation profile|Not an IR level instrumentation profile)",
        re.MULTILINE,
    ),
}


def profile_fault(said: bytes, fix: str) -> str | None:
    """The message of the error, with the compiler's own words. `said` is a build's output."""
    if b"profile" not in said and b"mismatch" not in said and b".gcda" not in said:
        return None
    for problem, pattern in _FAULTS.items():
        if found := pattern.search(said):
            quoted = excerpt(said[found.start() :], lines=3, from_end=False)
            return f"the compiler {problem}, so the build is not profile-guided; {fix}{quoted}"
    return None
