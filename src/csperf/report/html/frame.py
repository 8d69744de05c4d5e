"""The document around every page: one file, with its style and its script inside it."""

import base64
import functools
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from csperf.model import text
from csperf.model.version import VERSION
from csperf.report.html import drawing

_FLAG = re.compile(r"(?:^|[=(])--?[A-Za-z]")


@dataclass(frozen=True)
class Section:
    """A template, which gets `view`. `styles` names its own style sheets among the templates.

    One with a `title` is folded under it, and `anchor` links to it.
    """

    template: str
    view: object
    styles: Sequence[str] = ()
    title: str = ""
    anchor: str = ""


@functools.cache
def _environment(unfolded: bool) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("csperf.report.html", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: text.printable(value) if type(value) is str else value,
    )
    environment.globals.update(drawing=drawing, text=text, unfolded=unfolded)
    environment.tests["flag"] = _FLAG.search
    return environment


def template(name: str, unfolded: bool = False) -> jinja2.Template:
    return _environment(unfolded).get_template(name)


def render_page(
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    styles: Sequence[str] = (),
    unfolded: bool = False,
) -> str:
    """`styles` are those of sections within sections. On paper nothing can be `unfolded` later."""
    script = (resources.files(__package__) / "templates/page.js").read_text()
    own = (name for section in sections for name in section.styles)
    return template("page.html.jinja", unfolded).render(
        title=title,
        subtitle=subtitle,
        sections=sections,
        styles=list(dict.fromkeys((*own, *styles))),
        script=script,
        # The page's policy lets this script run, and no other.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=VERSION,
    )
