"""The look of everything that tfstats shows, as Jinja templates.

In HTML, whatever a template prints is escaped. In Markdown, log text goes through `code`.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from tfstats.common import formats, safety
from tfstats.common.causes import CATEGORIES, CAUSES

FOLDER = Path(__file__).parent
STYLE = Markup("<style>{}</style>").format(Markup((FOLDER / "page.css").read_text("utf-8")))
# What follows this in a first screen is shown at the end of a published page.
END_MATTER = Markup("<!-- end matter -->")


@dataclass(frozen=True)
class Figure:
    """One of the few numbers under a page's heading."""

    value: str
    label: str
    note: str | None
    bad: bool

    @classmethod
    def of(
        cls, value: int | str, label: str, note: str | None = None, bad: object = False
    ) -> "Figure":
        return cls(value if isinstance(value, str) else f"{value:,}", label, note, bool(bad))


def render(template: str, **values: Any) -> str:
    """The text of a template in this folder, filled in."""
    return _environment().get_template(template).render(values)


def words(subject: str, macro: str, *values: Any, **named: Any) -> str:
    """The sentence that a macro of `words/SUBJECT.txt` makes, on one line.

    Names from logs stand in backticks there, which the filters `prose` and `markdown_prose` read.
    """
    macros = _environment().get_template(f"words/{subject}.txt").module
    return line(getattr(macros, macro)(*values, **named))


def module(subject: str, **values: Any) -> Any:
    """What `words/SUBJECT.txt` sets, given some values, as the attributes of one object."""
    return _environment().get_template(f"words/{subject}.txt").make_module(values)


def line(text: str) -> str:
    """A template's text on one line, with no space before a comma or a full stop."""
    return re.sub(r" (?=[,;.](?: |$))", "", " ".join(text.split()))


def bullets(text: str) -> list[str]:
    """The items of a template's list, each of which begins a line with a dash."""
    return [line(item) for item in re.split(r"(?m)^- ", text)[1:]]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,  # or a renamed field would print as nothing, or as 0
        finalize=_as_shown,
        optimized=False,  # most templates run once, so optimising costs more than it saves
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "bullets": bullets,
        "code": safety.markdown_code,
        "counted": formats.count,
        "day": formats.day,
        "duration": formats.duration,
        "in_words": formats.list_in_words,
        "line": line,
        "markdown_prose": _markdown_prose,
        "markdown_url": lambda url: quote(url, safe=":/?&=#%+,;@"),
        "name": as_name,
        "names": lambda names, most=3: formats.list_in_words(map(as_name, names), most),
        "number": "{:,}".format,
        "or_unknown": formats.or_unknown,
        "percent": formats.percent,
        "plural": formats.plural,
        "prose": _prose,
        "rounded": formats.rounded,
        "sentence": formats.as_sentence,
        "shorten": safety.shorten,
        "web_link": safety.web_link,
    }
    environment.globals |= {
        "STYLE": STYLE,
        "END_MATTER": END_MATTER,
        "CAUSES": CAUSES,
        "CATEGORIES": CATEGORIES,
        "phrases": formats,
        "words": words,
        "figure": Figure.of,
    }
    return environment


def as_name(text: object) -> str:
    """A name from a log in backticks, which it cannot break out of."""
    return "`{}`".format(formats.or_unknown(text).replace("`", "'"))


def _prose(sentence: str) -> Markup:
    """A sentence as HTML, in which `this` is code."""
    parts = safety.printable(sentence).split("`")
    parts[1::2] = map(Markup("<code>{}</code>").format, parts[1::2])
    return Markup().join(parts)


def _markdown_prose(sentence: str) -> str:
    """A sentence as Markdown, in which `this` is code and nothing else is markup."""
    parts = sentence.split("`")
    parts[::2] = map(safety.markdown_text, parts[::2])
    parts[1::2] = map(safety.markdown_code, parts[1::2])
    return "".join(parts)


def _as_shown(value: object) -> object:
    """The value without control characters, and nothing for a missing one."""
    if value is None:
        return ""
    return value if isinstance(value, Markup) else safety.printable(str(value))
