"""Run by its path, with csperf's process id and the descriptors of the two pipes."""

import importlib
import importlib.util
import os
import sys

# The user's environment may hold another version of csperf.
_PACKAGE = "_csperf_worker"


def _main() -> None:
    if sys.version_info < (3, 8):  # noqa: UP036 (this file still runs there)
        sys.exit("This is Python " + sys.version.split()[0])
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != os.path.realpath(folder)]
    spec = importlib.util.spec_from_file_location(_PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    parent, requests, replies = map(int, sys.argv[1:])
    del sys.argv[1:]
    importlib.import_module(f"{_PACKAGE}.session").serve(parent, requests, replies)


if __name__ == "__main__":
    _main()
