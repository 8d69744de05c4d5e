"""`compare --build-only`: builds every variant, and launches none."""

from collections.abc import Sequence

from csperf.model.errors import CsperfError
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.options.values import Values
from csperf.workflows.run.measurement import Measurement

# Each asks for a check, which must not seem to have passed.
_NEED_LAUNCHES = (
    *(table.FAIL_ABOVE, table.STRICT, table.CHECK_OUTPUT, table.CHECK_FILE),
    *(table.EXPECT, table.REFERENCE, table.EXPLAIN),
)


def refuse_checks(values: Values) -> None:
    for option in _NEED_LAUNCHES:
        if values.is_set(option) and not (option is table.CHECK_OUTPUT and not values[option]):
            raise OptionError(
                "{option} needs launches; leave out it or {build_only}", option=option.named
            )


def build_variants(measurements: Sequence[Measurement]) -> None:
    """One that fails does not stop the others, even if it is the baseline."""
    for measurement in measurements:
        try:
            measurement.prepare()
        except CsperfError as failure:
            measurement.failure = failure
        measurement.job.resources.close()
