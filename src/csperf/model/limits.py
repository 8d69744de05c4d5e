"""Every limit on sizes and counts. docs/reference/errors.md lists them."""

KIB = 1 << 10
MIB = 1 << 20

MAX_TRIALS = 200_000
MAX_WARMUPS = 200_000
MAX_SECONDS = 30 * 24 * 3600
# Build steps get at least this long, however short --timeout is.
MIN_BUILD_TIMEOUT_S = 60.0
# The function of --reference gets --timeout, but at least the first; without that, the second.
MIN_REFERENCE_TIMEOUT_S = 10.0
DEFAULT_REFERENCE_TIMEOUT_S = 600.0

MAX_TRACE_RECORDS = 10_000_000
MAX_TIMELINE_EVENTS = 100_000
MAX_PHASES = 100
MAX_GPU_SAMPLES = 20_000

MAX_SOURCE_BYTES = 256 * MIB
MAX_SAVED_INPUT_BYTES = 256 * MIB
MAX_SAVED_INPUT_FILES = 2_000
MAX_DOCUMENT_BYTES = 1024 * MIB
MAX_CONFIG_BYTES = MIB

# Of each stream of each launch, the log keeps the start and the end.
LOG_HEAD_BYTES = 768 * KIB
LOG_TAIL_BYTES = 256 * KIB
MAX_LOG_BYTES = 8 * MIB
# Output up to this size is hashed only after the clock has stopped.
DEFERRED_OUTPUT_BYTES = 32 * MIB
# The one-file result repeats this much of each output, and this much in all.
MAX_INLINE_OUTPUT_BYTES = 64 * KIB
MAX_INLINE_TOTAL_BYTES = 16 * MIB

MAX_VARIANTS = 200
# How many combinations `compare` tests against --where.
MAX_FILTERED_VARIANTS = 100_000
# A longer range of --vary is not listed in memory.
MAX_LISTED_VALUES = 10_000
MAX_RANGE_VALUES = 10**15
# Under --placement shared-core they all run at once.
MAX_SHARING_VARIANTS = 8
# Of a variant's outputs, to compare answers. What repeats an earlier launch's takes no room.
MAX_SPOOL_BYTES = 2048 * MIB
MAX_READBACK_BYTES = 1024 * MIB
# --ignore-output sees this much of an output at a time.
MAX_PATTERN_BYTES = 8 * MIB
MAX_PROGRESS_LINES = 10_000
# A larger --check-file is compared, but the folder gets no copy.
MAX_CHECK_FILE_BYTES = 256 * MIB

MAX_SUITE_FILE_BYTES = 16 * MIB
MAX_BUILD_CACHE_BYTES = 2048 * MIB
# For an interval. With three, processes that have two speeds agree by chance too often.
FEWEST_REPLICATES = 4
# For an interval from the spread that another tool states.
FEWEST_FOR_STANDARD_ERROR = 10
