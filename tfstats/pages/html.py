"""Building blocks for pages. Whatever is not already `Markup` is escaped, log text above all."""

import base64
import io
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from markupsafe import Markup, escape
from matplotlib.axes import Axes

from tfstats.safety import printable, web_link

CSS = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
STYLE = Markup("<style>{}</style>").format(Markup(CSS))
_DPI, _PIXELS_PER_INCH = 200, 108


class Section:
    """HTML for a notebook to display."""

    def __init__(self, *parts: object) -> None:
        # The two extra classes stop JupyterLab from typesetting a log's $…$ as maths.
        self._html = tag("div", *parts, cls="tfstats tex2jax_ignore mathjax_ignore")

    def _repr_html_(self) -> str:
        return str(self._html)

    def __repr__(self) -> str:
        return Markup(self._html.replace(STYLE, "").replace(Markup("<"), Markup(" <"))).striptags()


@dataclass(frozen=True, repr=False)
class Picture:
    """A chart as a PNG, which a notebook shows whatever matplotlib's backend is."""

    png: bytes
    title: str
    width: int

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        data = {"image/png": base64.b64encode(self.png).decode(), "text/plain": self.title}
        return data, {"image/png": {"width": self.width, "alt": self.title}}


def picture(ax: Axes) -> Picture:
    figure, buffer = ax.get_figure(root=True), io.BytesIO()
    assert figure
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing"
        )  # drawn as a box; the page has the text
        figure.savefig(buffer, format="png", dpi=_DPI)
    plt.close(figure)
    title = " ".join(ax.get_title().split()).replace(r"\$", "$")
    return Picture(buffer.getvalue(), title, round(figure.get_figwidth() * _PIXELS_PER_INCH))


def join(*parts: object, between: str = "") -> Markup:
    texts = (
        p if isinstance(p, Markup) else printable(str(p)) for p in parts if p not in (None, "")
    )
    return escape(between).join(texts)


def tag(name: str, *parts: object, cls: str = "", **attributes: object) -> Markup:
    pairs = {"class": cls, **{key.replace("_", "-"): value for key, value in attributes.items()}}
    written = Markup("").join(Markup(' {}="{}"').format(k, v) for k, v in pairs.items() if v)
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, join(*parts))


def p(*parts: object, cls: str = "") -> Markup:
    return tag("p", *parts, cls=cls)


def small(*parts: object) -> Markup:
    content = join(*parts, between=" · ")
    return content and tag("small", content)


def code(text: object) -> Markup:
    return tag("code", text)


def short(text: object) -> Markup:
    """Text that must not wrap."""
    return tag("span", text, cls="short")


def badge(word: str) -> Markup:
    return join(tag("span", word, cls=f"badge {word}"), " ") if word else Markup()


def link(text: object, url: object) -> Markup:
    """A link if `url` is http(s), and else the bare text."""
    target = web_link(url)
    return tag("a", text, href=target, rel="noreferrer") if target else join(text)


def prose(text: str) -> Markup:
    """One of tfstats' own sentences, with `this` as code."""
    return join(*(code(part) if n % 2 else part for n, part in enumerate(text.split("`"))))


def notice(*parts: object) -> Markup:
    return p(*parts, cls="notice")


def bullets(items: Iterable[object]) -> Markup:
    return tag("ul", *(tag("li", item) for item in items))


def folded(summary: object, *parts: object) -> Markup:
    return tag("details", tag("summary", summary), *parts)


def table(
    head: Sequence[str], rows: Sequence[Sequence[object]], *, shown: int = 10, total: int = 0
) -> Markup:
    """The first rows, with the rest folded away. `total` counts rows that were never passed in."""

    def grid(part: Sequence[Sequence[object]]) -> Markup:
        body = (
            tag(
                "tr",
                *(tag("td", cell, data_label=name) for name, cell in zip(head, row, strict=True)),
            )
            for row in part
        )
        titles = tag("thead", tag("tr", *(tag("th", name) for name in head)))
        return tag("table", titles, tag("tbody", *body))

    shown += 2 * (len(rows) <= shown + 2)
    rest, left_out = rows[shown : shown + 300], max(total, len(rows)) - len(rows[: shown + 300])
    note = left_out and small(f"{left_out:,} more are in the tables that `tfstats export` writes.")
    if not rest:
        return join(grid(rows), note or None)
    return join(grid(rows[:shown]), folded(f"{len(rest):,} more", grid(rest), note or None))
