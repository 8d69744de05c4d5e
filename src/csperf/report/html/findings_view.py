"""What the report shows of advice, of an offload, and of a device's ceilings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from csperf.model.advice import Advice
from csperf.model.offload import Offload
from csperf.model.profile import DeviceProfile
from csperf.model.trace import PROVEN
from csperf.report.advice_summary import advice_facts, figure_text
from csperf.report.html.advice_charts import advice_charts
from csperf.report.html.drawing import Plot, Rows
from csperf.report.html.evidence import some
from csperf.report.html.parts import Evidence, Facts, Headline, Tone, WarningGroup, grouped_warnings
from csperf.report.html.tables import Cell, Table
from csperf.report.offload_summary import region_notes, region_rows
from csperf.report.profile_summary import profile_facts

_RATING_TONES: dict[str | None, Tone] = {"go": "good", "marginal": "warn", "no-go": "bad"}


@dataclass(frozen=True)
class FindingView:
    """`folded` are tables, each with its title."""

    headline: Headline
    evidence: Sequence[Evidence] = ()
    table: Table | None = None
    charts: Sequence[Plot | Rows] = ()
    facts: Facts = ()
    notes: Sequence[str] = ()
    warnings: Sequence[WarningGroup] = ()
    folded: Sequence[tuple[str, Table]] = ()


def advice_view(advice: Advice) -> FindingView:
    verdict = (advice.verdict or "unknown").capitalize()
    sources = Counter(figure.source for figure in advice.figures.values())
    unknown = [row.name for row in advice.checklist if row.rating == "unknown"]
    checklist: list[list[str | Cell]] = [
        [row.name, Cell(row.rating, _RATING_TONES.get(row.rating, "neutral")), row.detail]
        for row in advice.checklist
    ]
    figures = [
        [name.replace("_", " "), it.source, figure_text(name, it)]
        for name, it in advice.figures.items()
    ]
    tone, is_assumed = _RATING_TONES.get(advice.verdict, "neutral"), unknown or sources["estimated"]
    is_measured = set(sources) == {"measured"}
    return FindingView(
        Headline("warn" if tone == "good" and is_assumed else tone, f"{verdict}. {advice.reason}"),
        [
            Evidence(
                "Figures",
                "good" if is_measured else "warn" if sources["estimated"] else "neutral",
                ", ".join(f"{count} {source}" for source, count in sources.items() if count)
                or "none",
            ),
            Evidence(
                "Checks",
                "warn" if unknown else "neutral",
                f"{len(advice.checklist) - len(unknown)} of {len(advice.checklist)} known",
                f"unknown: {', '.join(unknown)}" * bool(unknown),
            ),
        ],
        Table.of([["check", "rating", "why"], *checklist], left=3),
        advice_charts(advice),
        list(advice_facts(advice)),
        folded=[("Figures", Table.of([["figure", "source", "value"], *figures], left=2))],
    )


def offload_view(offload: Offload) -> FindingView:
    regions = [*offload.regions, *filter(None, [offload.together])]
    ran = [region for region in regions if region.status in ("offloaded", "wrong_answer")]
    wrong = sum(region.output_parity == "mismatch" for region in ran)
    unchecked = sum(region.output_parity == "unchecked" for region in ran)
    unproven = sum(region.proof.outcome not in PROVEN for region in ran)
    answer = Evidence("Answer", "good", "outputs match")
    if wrong:
        answer = Evidence("Answer", "bad", f"differs{some(wrong, len(ran))}")
    elif unchecked:
        answer = Evidence("Answer", "warn", f"not checked{some(unchecked, len(ran))}")
    device = Evidence("Device", "neutral", "a CPU device, not a GPU", offload.device.name)
    if unproven:
        device = Evidence("Device", "bad", f"not proven{some(unproven, len(ran))}")
    elif all(region.proof.outcome == "gpu" for region in ran):
        device = Evidence("Device", "good", "proven on a GPU", offload.device.name)
    is_doubted = not ran or wrong or unchecked or unproven
    rows = region_rows(offload)
    return FindingView(
        Headline("warn" if is_doubted else "neutral", offload.statement),
        [answer, device] if ran else [],
        Table.of(rows).without_empty_columns() if rows else None,
        notes=region_notes(offload),
    )


def profile_view(profile: DeviceProfile) -> FindingView:
    device = profile.device
    return FindingView(
        Headline("neutral", f"The ceilings of {device.name}, a {device.type} device."),
        facts=list(profile_facts(profile)),
        warnings=grouped_warnings(("", warning) for warning in profile.warnings),
    )
