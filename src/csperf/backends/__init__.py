"""Where the work runs: each backend has devices, a toolchain and a collector."""

import sys

from csperf.backends.released_paths import ReleasedPaths

sys.meta_path.append(ReleasedPaths())
