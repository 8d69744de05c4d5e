"""How `compare` and `diff` show their result."""

from csperf.cli import console
from csperf.model.comparison import Comparison
from csperf.report.comparison_summary import comparison_summary
from csperf.report.comparison_words import output_text
from csperf.report.markdown import comparison_markdown
from csperf.workflows.saved.markdown_file import MarkdownFile

_UNEXPLAINED = ("no_ratio", "unproven")


def present(comparison: Comparison, json: bytes | None, markdown: MarkdownFile | None) -> None:
    if json is None:
        console.show(comparison_summary(comparison))
    else:
        console.json_once(json)
    console.warn(comparison.warnings)
    if json is not None:  # otherwise the summary has said it
        pairs = comparison.all_pairs()
        for statement in dict.fromkeys(
            pair.statement for pair in pairs if pair.flaw in _UNEXPLAINED
        ):
            console.error(statement)
        if any(pair.flaw == "mismatch" for pair in pairs) and not comparison.error:
            console.error(f"no speed claim, given the outputs: {output_text(comparison)}")
    if markdown and markdown.path:
        markdown.add(comparison_markdown(comparison))
