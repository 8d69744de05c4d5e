"""A kernel's rates, and their shares of the roof."""

from collections.abc import Iterator

from csperf.model.text import four_digits
from csperf.model.throughput import Rate, Throughput

_COUNTED = "so --flops counts more than the kernel does, or the profile is too low"
_CACHED = "so the data came from a cache, or --bytes counts more than the kernel moves"


def throughput_facts(throughput: Throughput) -> Iterator[tuple[str, str]]:
    """One label and text for each rate."""
    for label, rate, unit, roof, excuse in _rates(throughput):
        text = f"{four_digits(rate.median)} {unit} by the {throughput.clock} clock"
        if rate.roof and rate.roof_share:
            text += f", {_share(rate.roof_share)} of the {roof} roof of {four_digits(rate.roof)}"
            text += f"; that exceeds the roof, {excuse}" * (rate.roof_share > 1)
        yield label, text


def brief_throughput(throughput: Throughput | None) -> str:
    """For one line or one cell. It is empty if there is none."""
    if throughput is None:
        return ""
    parts = []
    for _, rate, unit, roof, _ in _rates(throughput):
        parts.append(f"{four_digits(rate.median)} {unit}")
        if share := rate.roof_share:
            parts[-1] += f" ({_share(share)} of the {roof} roof{', exceeding it' * (share > 1)})"
    return f"{' and '.join(parts)} by the {throughput.clock} clock"


def _rates(throughput: Throughput) -> Iterator[tuple[str, Rate, str, str, str]]:
    if throughput.gflops:
        roof = (throughput.precision or "").upper()
        yield "arithmetic", throughput.gflops, "GFLOP/s", roof, _COUNTED
    if throughput.gbytes:
        yield "bandwidth", throughput.gbytes, "GB/s", "memory", _CACHED


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.095 else f"{share * 100:.2g}%"
