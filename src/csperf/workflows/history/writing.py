"""The files of `csperf history`: its page, and its summary for a CI job."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from csperf.model.errors import UsageError
from csperf.model.history import History
from csperf.model.text import valid_unicode
from csperf.options import table
from csperf.options.values import Values
from csperf.report.history_summary import history_markdown
from csperf.store import journal
from csperf.workflows.history.tracking import track
from csperf.workflows.saved.markdown_file import MarkdownFile
from csperf.workflows.saved.output_file import refuse_input, write_output


def track_and_write(paths: Sequence[Path], values: Values) -> History:
    """The files are written whatever the gate says."""
    output = values[table.OUTPUT]
    if output:
        refuse_input(output, map(str, paths))
        if output.name.lower().endswith((".json", ".json.gz", ".csv", ".md", ".pdf")):
            raise UsageError(
                "--output writes a page, so name it like history.html; --json prints the data"
            )
    markdown = MarkdownFile(values[table.MARKDOWN])
    history = track(paths, values)
    if markdown.path:
        markdown.add(history_markdown(history))
    if output:
        from csperf.report.html.history_view import history_page  # which loads Jinja

        link = functools.cache(functools.partial(_addresses, output.parent))
        write_output(output, valid_unicode(history_page(history, link)).encode())
    return history


def _addresses(page_directory: Path, source: str) -> tuple[str, str]:
    """Relative to the page. A static host may not list a folder, but serves the document in it."""
    address = quote(os.fsencode(os.path.relpath(source, page_directory)))
    if not os.path.isdir(source):
        return address, ""
    names = ("comparison.json", "timing_summary.json", journal.LAUNCHES)
    document = next((name for name in names if os.path.exists(os.path.join(source, name))), "")
    return f"{address}/", f"{address}/{document}"
