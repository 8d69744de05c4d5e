import msgspec
import pytest

from csperf.analysis.advice.assembly import advice_from
from csperf.analysis.advice.decision import Provenance
from csperf.analysis.advice.findings import Work
from csperf.analysis.advice.occupancy import occupancies, occupancy
from csperf.model.advice import Figure
from csperf.model.build import KernelResources
from csperf.report.advice_summary import advice_facts

DEVICE = {"peak_flops": 82.6e12, "memory_bandwidth": 960e9, "link_bandwidth": 20e9}
TRIAD = {
    "cpu_time": 24e3,
    "items": 1e8,
    "flops": 2e11,
    "bytes": 2.4e12,
    "transfer_bytes": 2.4e9,
    "link_bandwidth": 25e9,
    "peak_flops": 34e12,
    "memory_bandwidth": 3350e9,
}


def advice(layout=None, parallelism=None, provenance=None, **given):
    given = {"launches": 1, "launch_latency": 0.01} | given
    figures = {name: Figure(value, "given") for name, value in given.items()}
    return advice_from(figures, layout, parallelism, provenance=provenance)


def row(found, name):
    (only,) = (row for row in found.checklist if row.name.startswith(name))
    return only


LIMITS = [
    ("independent", lambda x: {"items": x}, [999, 1000, 32_000, 32_001]),
    ("operations", lambda x: {"flops": x, "bytes": 100}, [49, 50, 200, 201]),
    ("working", lambda x: {"working_set": x, "device_memory": 100}, [81, 80, 30, 29]),
    (
        "transfer",
        lambda x: {"transfer_time": x, "cpu_time": 120, "kernel_time": 20},
        [51, 50, 10, 9],
    ),
]


@pytest.mark.parametrize(("name", "figures", "values"), LIMITS, ids=[row[0] for row in LIMITS])
def test_a_limit_itself_is_marginal(name, figures, values):
    found = [advice(**figures(value)) for value in values]
    ratings = ["no-go", "marginal", "marginal", "go"]
    assert [row(one, name).rating for one in found] == ratings
    by_break_even = ["marginal", "marginal", "go", "go"]
    assert [one.verdict for one in found] == (
        by_break_even if name == "transfer" else [*ratings[:3], None]
    )


def test_layout_and_dependence():
    layouts = [advice(layout=x) for x in ("contiguous", "strided", "objects")]
    assert [row(one, "layout").rating for one in layouts] == ["go", "no-go", "no-go"]
    kinds = [advice(parallelism=x) for x in ("independent", "separable", "serial")]
    assert [row(one, "dependence").rating for one in kinds] == ["go", "go", "no-go"]
    assert [one.verdict for one in (*layouts, *kinds)] == [
        None,
        "no-go",
        "no-go",
        None,
        None,
        "no-go",
    ]


def test_a_memory_bound_triad_that_gains_29x_is_a_go():
    found = advice("contiguous", "independent", **TRIAD)
    assert (found.verdict, found.bound) == ("go", "memory")
    assert found.reason == "Break-even gives at best 29.5x. It assumes that the data fits."
    assert row(found, "operations").detail.startswith("memory-bound")
    assert "no-go" not in {one.rating for one in found.checklist}


@pytest.mark.parametrize("missing", ["cpu_time", "transfer_bytes", "link_bandwidth", "peak_flops"])
def test_no_go_ahead_without_the_time_saved_and_the_transfer(missing):
    figures = TRIAD | {"flops": 2e13, "working_set": 1, "device_memory": 100}
    assert advice("contiguous", "independent", **figures).verdict == "go"
    del figures[missing]
    found = advice("contiguous", "independent", **figures)
    assert found.verdict is None
    assert found.reason.endswith(f"give --{missing.replace('_', '-')}.")


@pytest.mark.parametrize(
    ("change", "verdict", "why"),
    [
        ({"parallelism": "serial"}, "no-go", "serial"),
        ({"items": 500}, "no-go", "too few items"),
        ({"items": 5000}, "marginal", "too few items"),
        ({"working_set": 101, "device_memory": 100}, "no-go", "does not fit"),
        ({"working_set": 90, "device_memory": 100}, "marginal", "barely fits"),
        ({"working_set": 50, "device_memory": 100}, "go", "29.5x"),
        ({"layout": "strided"}, "marginal", "layout"),
    ],
)
def test_what_keeps_a_kernel_from_its_roof_counts_only_against_an_estimate(change, verdict, why):
    found = advice(**TRIAD | change)
    assert (found.verdict, why in found.reason) == (verdict, True)
    assert advice(**TRIAD | change, kernel_time=800).verdict == "go"


def test_a_small_gain_is_marginal():
    assert advice(**TRIAD | {"cpu_time": 1500}).verdict == "marginal"
    found = advice(**TRIAD, phase_share=0.05)
    assert (found.verdict, "1.05x for the program" in found.reason) == ("marginal", True)


def test_runs_that_contradict_break_even_withhold_its_verdict():
    def verdicts(provenance):
        figures = ({"cpu_time": cpu, "transfer_time": 1, "kernel_time": 1} for cpu in (100, 1))
        return [advice(provenance=provenance, **given).verdict for given in figures]

    assert verdicts(Provenance(end_to_end_gain=0.9)) == ["marginal", "no-go"]
    assert verdicts(Provenance(end_to_end_gain=3)) == ["go", "marginal"]
    assert verdicts(Provenance(["It is not a GPU."])) == [None, "no-go"]


def test_a_missing_figure_is_named_and_never_guessed():
    found = advice(flops=10, cpu_time=1000, transfer_time=1)
    assert (found.verdict, found.bound, found.break_even.pays) == (None, None, None)
    assert row(found, "operations").needs == ("--bytes",)
    assert row(found, "transfer").needs == ("--bytes", "--peak-flops", "--memory-bandwidth")


def test_transfers_alone_can_rule_a_port_out():
    found = advice(cpu_time=10, transfer_time=6)
    assert (found.verdict, row(found, "transfer").detail[:14]) == ("no-go", "at least 60.0%")


def test_failing_to_break_even_overrules_the_checklist():
    assert advice(items=1e6, cpu_time=5, launches=1000).verdict == "no-go"
    assert advice(items=1e6, cpu_time=5, launches=100).verdict is None


def test_the_hot_phase_caps_the_gain():
    found = advice(cpu_time=100, transfer_time=4, kernel_time=5.99, phase_share=0.8).break_even
    assert (found.speedup, found.program_speedup) == pytest.approx((10, 1 / (0.2 + 0.08)))


@pytest.mark.parametrize(
    ("flops", "bound", "roof"), [(85e9, "memory", 81.6e12), (87e9, "compute", 82.6e12)]
)
def test_the_roofline(flops, bound, roof):
    found = advice(**DEVICE, flops=flops, bytes=1e9, kernel_time=2)
    assert (found.bound, found.roof_flops) == (bound, pytest.approx(roof))
    assert found.share_of_roof == pytest.approx(flops / 0.002 / roof)
    assert advice(**DEVICE, flops=flops, bytes=1e9).share_of_roof is None


@pytest.mark.parametrize(
    ("kernel", "share", "limit"),
    [
        (("sm_80", 32, 0, 256), 1, "nothing"),
        (("sm_80", 64, 0, 256), 0.5, "registers"),
        # Both from NVIDIA's Best Practices Guide.
        (("sm_70", 37, 0, 128), 0.75, "registers"),
        (("sm_70", 37, 0, 320), 0.625, "registers"),
        (("sm_80", 32, 48 << 10, 256), 24 / 64, "shared memory"),
        (("sm_90a", 16, 0, 32), 0.5, "block size"),
        (("sm_86", 32, 0, 1024), 32 / 48, "block size"),
        (("gfx90a", 128, 0, 256), 0.5, "registers"),
    ],
)
def test_occupancy(kernel, share, limit):
    found = occupancy("k", *kernel)
    assert (found.occupancy, found.limited_by) == (pytest.approx(share), limit)


def test_an_unknown_architecture_gets_no_occupancy():
    assert occupancy("k", "sm_999", 32, 0, 256) is None


def compiled(architecture, registers=32):
    return KernelResources(
        name="k", architecture=architecture, registers=registers, shared_bytes=1024, stack_bytes=0
    )


def launch(time_ms=1, name="k", **resources):
    return Work(name, 0, 0, time_ms, 1 << 20, 256, **resources)


def test_occupancy_counts_the_dynamic_shared_memory_of_the_launches_that_hold_the_time():
    small, large = (
        launch(2, registers=32, shared_bytes=1024),
        launch(registers=32, shared_bytes=97 << 10),
    )
    for table in ([compiled("sm_90")], []):
        (found,) = occupancies([large, large, large, small], "sm_90", table)
        assert (found.occupancy, found.limited_by, found.is_upper_bound) == (
            0.25,
            "shared memory",
            False,
        )


def test_occupancy_from_the_compiler_alone_is_an_upper_bound():
    (found,) = occupancies([launch()], "sm_90", [compiled("sm_80", 128), compiled("sm_90a")])
    assert (found.occupancy, found.shared_bytes, found.is_upper_bound) == (1, 1024, True)
    facts = dict(advice_facts(msgspec.structs.replace(advice(), occupancy=(found,))))
    assert facts["occupancy"].startswith("k: at most 100% on sm_90")
    # The driver compiles it anew for this device, with other registers.
    assert occupancies([launch()], "sm_90", [compiled("sm_75")]) == []
