"""--diff-optimize: -O0 to -O3 as one comparison, written out as 0.2.0's files."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from csperf.analysis.exclusions import exclusions
from csperf.compat.configs import DerivedConfig
from csperf.compat.diff import diff_document
from csperf.compat.figures import identity
from csperf.compat.result import Destination
from csperf.model.criteria import Criteria
from csperf.model.errors import UsageError
from csperf.model.plan import Draft, Plan
from csperf.model.progress import Display
from csperf.report.csv_text import Cell, csv_text
from csperf.store.json_text import to_json
from csperf.store.saved import Loaded
from csperf.workflows.compare.axes import Axis
from csperf.workflows.compare.comparing import Compared, compare
from csperf.workflows.compare.request import Request
from csperf.workflows.diff.matching import MatchedBenchmark
from csperf.workflows.saved.output_file import claim_output, write_output
from csperf.workflows.saved.visualize import pdf_library, write_report

Document = dict[str, Any]
_LEVELS = ("O0", "O1", "O2", "O3")
_COLUMNS = (
    "kind opt_level status runtime_ms diff_ms diff_percent faster baseline candidate result_path"
)


@dataclass(frozen=True)
class Optimized:
    compared: Compared
    document: Document
    reports: list[Path]


def sweep_directory(output_dir: Path | None, output: Path | None) -> Path:
    if output_dir or output is None:
        return output_dir or Path("results/optimize")
    return output.parent / "optimize" if output.suffix else output


def diff_optimize(
    plan: Plan,
    destination: Destination,
    directory: Path,
    report: str,
    artifacts_dir: Path,
    display: Display,
) -> Optimized:
    schedule = plan.schedule
    if (
        not plan.sources
        or plan.mode != "measure"
        or schedule.precision
        or plan.trace != "each"
        or plan.allow_unverified
    ):
        raise UsageError(
            "--diff-optimize builds sources and measures fixed, traced rounds; for more, use "
            "`csperf compare`"
        )
    if report in ("pdf", "both"):
        pdf_library()
    for stale in (
        directory / "optimize_diff.json",
        *directory.glob("O[0-3].*"),
        *directory.glob("diff_O[0-3]_O[0-3].json"),
    ):
        claim_output(stale, plan.sources, "--output-dir")
    flags = tuple(flag for flag in plan.compiler_flags if not re.fullmatch(r"-O\w*", flag))
    request = Request(
        variants=(),
        shared=plan.converted(Draft, compiler_flags=flags),
        backends=tuple(filter(None, [plan.requested_backend])),
        axes=(Axis("flags", tuple(f"-{level}" for level in _LEVELS)),),
        criteria=Criteria(max_rounds=None),
        name=plan.name,
        every_pair=True,
    )
    compared = compare(request, artifacts_dir, display)
    for level, saved in zip(_LEVELS, compared.runs, strict=True):
        own = replace(destination, output=directory / f"{level}.json", build_dir=None)
        own.write(own.document(saved))
    document = _summary(compared, directory)
    write_output(directory / "optimize_diff.json", to_json(document))
    write_output(directory / "optimize_diff.csv", _csv(document).encode())
    reports = write_report(
        [Loaded(compared.runs, compared.comparison)], directory / "optimize_report.html", report
    )
    paths = {
        "summary_path": str(directory / "optimize_diff.json"),
        "csv_path": str(directory / "optimize_diff.csv"),
    }
    return Optimized(
        compared, document | paths | {"report_paths": list(map(str, reports))}, reports
    )


def _summary(compared: Compared, directory: Path) -> Document:
    comparison, runs = compared.comparison, dict(zip(_LEVELS, compared.runs, strict=True))
    times = {level: saved.summary.mean_ms for level, saved in runs.items()}

    def change(before: str, after: str) -> Document:
        old, new = times[before], times[after]
        return {
            "diff_ms": new - old if old and new else None,
            "diff_percent": 100 * (new / old - 1) if old and new else None,
        }

    pairwise, excluded = [], exclusions(comparison)
    for at, before in enumerate(_LEVELS):
        for after in _LEVELS[at + 1 :]:
            names = (runs[before].run.plan.name, runs[after].run.plan.name)
            pairs = tuple(
                pair for pair in comparison.comparisons if (pair.baseline, pair.candidate) == names
            )
            own, path = (
                msgspec.structs.replace(comparison, comparisons=pairs),
                directory / f"diff_{before}_{after}.json",
            )
            benchmark = MatchedBenchmark(names[0], runs[before], runs[after])
            write_output(path, to_json(diff_document(own, benchmark, DerivedConfig())))
            winner = {"faster": after, "slower": before}.get(pairs[0].verdict)
            pairwise.append(
                {
                    "baseline": before,
                    "candidate": after,
                    "baseline_runtime_ms": times[before],
                    "candidate_runtime_ms": times[after],
                }
                | change(before, after)
                | {"faster": winner if winner and not excluded.keys() & set(names) else "same"}
                | {"verdict": pairs[0].verdict, "diff_path": str(path)}
            )
    return {
        "kind": "optimize_diff",
        "levels": _LEVELS,
        "baseline": _LEVELS[0],
        "warnings": [warning.message for warning in comparison.warnings],
        "runs": [
            {
                "opt_level": level,
                "runtime_ms": times[level],
                "result_path": str(directory / f"{level}.json"),
            }
            | {"compiler_flags": saved.run.plan.compiler_flags, **identity(saved)}
            for level, saved in runs.items()
        ],
        "relative_to_baseline": [
            {
                "opt_level": level,
                "runtime_ms": times[level],
                "baseline": _LEVELS[0],
                **change(_LEVELS[0], level),
            }
            for level in _LEVELS
        ],
        "pairwise": pairwise,
        "comparison": comparison,
    }


def _csv(document: Document) -> str:
    columns = _COLUMNS.split()
    rows: list[list[Cell]] = [[*columns]]
    for kind, key in (("run", "runs"), ("relative_to_baseline",) * 2, ("pairwise",) * 2):
        for entry in document[key]:
            cells = {"kind": kind, "result_path": entry.get("diff_path")} | entry
            rows.append([cells.get(column) for column in columns])
    return csv_text(rows)
