"""What two runs differ in, other than their times."""

from csperf.analysis.differences import differences
from csperf.model.comparison import Difference
from csperf.model.plan import StoredPlan

from support.fakes import fake_run


def test_the_options_of_a_backend_are_differences():
    first, second = (
        fake_run([1.0], plan=StoredPlan(name="n", backend="mine", backend_options=options))
        for options in ({"lanes": "4", "mode": "a"}, {"lanes": "8", "mode": "a"})
    )
    assert differences(first, second) == [Difference("flags", "backend option lanes", "4", "8")]
