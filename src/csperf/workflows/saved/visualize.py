"""`csperf visualize`: writes the report as HTML, PDF or both."""

import contextlib
import importlib
import io
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from csperf.model.errors import MissingError
from csperf.model.text import valid_unicode
from csperf.report.html.page import render
from csperf.store.saved import Loaded
from csperf.workflows.saved.output_file import write_output

SUFFIXES = {"html": (".html",), "pdf": (".pdf",), "both": (".html", ".pdf"), "none": ()}


def pdf_library() -> Any:
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            return importlib.import_module("weasyprint")
    except ImportError:
        raise MissingError(
            "a PDF needs WeasyPrint; install csperf's `pdf` extra, or `pip install weasyprint`"
        ) from None
    except OSError:
        raise MissingError(
            "WeasyPrint needs the Pango library; install libpangoft2-1.0-0"
        ) from None


def write_report(results: Sequence[Loaded], output: Path, kind: str = "html") -> list[Path]:
    """The suffix follows the format."""
    library = pdf_library() if ".pdf" in SUFFIXES[kind] else None
    written = []
    for suffix in SUFFIXES[kind]:
        has_own = output.suffix.lower() in (".html", ".htm", ".pdf")
        path = output.with_suffix(suffix) if has_own else output.with_name(output.name + suffix)
        page = valid_unicode(render(results, unfolded=suffix == ".pdf"))
        data = page.encode()
        if suffix == ".pdf" and library:
            logging.getLogger("weasyprint").setLevel(logging.CRITICAL)  # it knows no dark mode
            data = library.HTML(string=page).write_pdf()
        write_output(path, data)
        written.append(path)
    return written
