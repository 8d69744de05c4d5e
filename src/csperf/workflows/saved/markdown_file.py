"""The file of --markdown, which gathers the summaries of a CI job."""

from pathlib import Path

from csperf.options import table
from csperf.workflows.saved.output_file import append_output


class MarkdownFile:
    """One that cannot be written fails here, before anything is measured."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._append("")

    def add(self, summary: str) -> None:
        self._append(f"\n{summary}")

    def _append(self, text: str) -> None:
        if self.path:
            append_output(self.path, text.encode(), table.MARKDOWN.flag)
