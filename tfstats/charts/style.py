"""The one look that all charts share, and how a chart shows itself in a notebook.

Colours are from Okabe and Ito's colour-blind-safe set. Names stand above their rows, so that a
chart can be narrow and its text is still 11 px on a phone.
"""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import matplotlib.pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

from tfstats import templates
from tfstats.common.formats import or_unknown
from tfstats.common.safety import printable

MimeBundle = tuple[dict[str, str], dict[str, Any]]

BLUE, ORANGE, GREEN, FAILED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
INK, MUTED, GREY, FAINT = "#1F2933", "#5F6B7A", "#B8C0CA", "#E9ECF0"
COLUMN, PHONE, NARROW, WIDE = 2.95, 3.6, 4.4, 9.3  # widths in inches; three columns fill a page
FONT = 10  # points
AS_PERCENT = FuncFormatter(lambda share, _: f"{round(100 * share, 3):g}%")

_LETTER, _LINE = 0.077, 0.19  # the width of an average letter and the height of a line, in inches
_DPI, _SHOWN_DPI = 200, 100  # twice as fine as it is shown, for sharp screens
_EAST_ASIAN_FONTS = ("CJK", "Gothic", "Hiragino", "Meiryo", "PingFang", "WenQuanYi", "YaHei")


class Chart(Figure):
    """A figure of one plot, with a title and a key above it and notes below."""

    description = ""  # what it shows, for those who cannot see it
    key: Sequence[Artist] = ()
    notes: Sequence[str] = ()
    plot_height, left, tick_lines = 1.0, 0.0, 0

    def lay_out(self, width: float) -> None:
        """Fit everything to a width in inches. A layout engine would draw the chart twice."""
        ax = self.axes[0]
        below = _write_notes(ax, self.notes, width) + self.tick_lines
        key_height = _write_key(ax, self.key, width, -self.left / (width - self.left))
        title = " ".join(ax.get_title().split())
        title = textwrap.fill(title, _letters(width * 0.85))
        _write_title(ax, title, key_height).set_x(-self.left / (width - self.left))
        top = key_height + _LINE * (1.6 + title.count("\n"))
        bottom = _LINE * below + 0.12
        height = top + self.plot_height + bottom
        self.set_size_inches(width, height)
        plot_width = 1 - (self.left + 0.06) / width
        ax.set_position(
            ((self.left + 0.02) / width, bottom / height, plot_width, self.plot_height / height)
        )

    def bundle(self) -> MimeBundle:
        """The data and metadata that a notebook stores. A wide chart has a copy for phones."""
        description = self.description.replace(r"\$", "$")
        if not any(ax.axison for ax in self.axes):
            html = templates.render("sentence.html", sentence=description, for_chart=True)
            return {"text/html": html, "text/plain": description}, {}
        width, data = self.get_figwidth(), {"image/png": self._png(), "text/plain": description}
        about = {"width": round(width * _SHOWN_DPI), "alt": description}
        if width > NARROW:
            self.lay_out(PHONE)
            about["phone"] = self._png()
            self.lay_out(width)
        return data, {"image/png": about}

    def _png(self) -> str:
        png = io.BytesIO()
        for text in self.findobj(Text):
            if not text.get_text().isascii():
                text.set_fontfamily([*text.get_fontfamily(), *_east_asian_font()])
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # drawn as a box
            self.savefig(png, format="png", dpi=_DPI)
        return base64.b64encode(png.getvalue()).decode()

    def _ipython_display_(self) -> None:
        from IPython.display import display

        data, metadata = self.bundle()
        display(data, metadata=metadata, raw=True)  # type: ignore[no-untyped-call]


def prepare(ax: Axes | None) -> Axes:
    """The Axes to draw on: a new chart's, unless one is given."""
    if ax is None:
        ax = plt.figure(facecolor="white", layout="none", FigureClass=Chart).add_subplot()
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, labelsize=FONT, labelcolor=MUTED)
    ax.set_axisbelow(True)
    return ax


def finish(
    ax: Axes,
    title: str,
    description: str,
    size: tuple[float, float],
    *,
    notes: Sequence[str] = (),
    key: Sequence[Artist] = (),
    left: float = 0,
    tick_lines: int = 0,
) -> Axes:
    """The Axes, with their title, key and notes.

    `size` is the chart's width and the plot's height, and `left` the plot's margin, in inches.
    """
    chart, (width, height) = ax.figure, size
    if not isinstance(chart, Chart):  # the caller's own figure
        width = ax.bbox.width / chart.dpi
        _write_title(ax, title, _write_key(ax, key, width, 0))
        _write_notes(ax, notes, width)
        return ax
    ax.set_title(title)
    chart.description, chart.key, chart.notes = f"{title}: {description}", key, notes
    chart.plot_height, chart.left, chart.tick_lines = height, left, tick_lines
    chart.lay_out(width)
    return ax


def say(ax: Axes, title: str, sentence: str) -> Axes:
    """The Axes, holding only a sentence. A notebook shows that as text."""
    ax.set_axis_off()
    ax.text(0, 1, textwrap.fill(sentence, _letters(NARROW)), va="top", color=INK)
    return finish(ax, title, sentence, (NARROW, 0.5))


def label(value: object, width: float = NARROW) -> str:
    """Log text as a label, cut at its end if it would be wider than `width` inches."""
    text = printable(or_unknown(value))
    if width_of(text) > width:
        text = text[: int(len(text) * width / width_of(text)) - 1] + "…"
    return text.replace("$", r"\$")  # or matplotlib would read it as maths


def width_of(text: str) -> float:
    """About how many inches the longest line of a text takes."""
    return _LETTER * max(sum(map(_letter_width, line)) for line in text.split("\n"))


def name_rows(ax: Axes, places: Iterable[float], names: Iterable[str]) -> None:
    """Put each row's name inside the chart, at its left edge."""
    ax.tick_params(axis="y", pad=0)
    ax.set_yticks(list(places), list(names), color=INK, horizontalalignment="left")


def write_at(ax: Axes, x: float, place: float, text: str, **look: Any) -> None:
    """Write in a row, up to `x`, which is a share of the chart's width."""
    where = ax.get_yaxis_transform()
    written = ax.text(x, place, text, transform=where, size=FONT, color=MUTED)
    written.set(**{"ha": "right", "va": "center"} | look)


def _write_title(ax: Axes, title: str, above: float) -> Text:
    heading = ax.set_title(title, size=FONT + 1, weight="bold", color=INK, pad=6 + 72 * above, y=1)
    heading.set(x=0, horizontalalignment="left")
    return heading


def _write_notes(ax: Axes, notes: Sequence[str], width: float) -> int:
    """How many lines the notes take."""
    lines = [line for note in notes for line in textwrap.wrap(note, _letters(width))]
    ax.set_xlabel("\n".join(lines), color=MUTED, size=FONT - 1, loc="left", multialignment="left")
    return len(lines)


def _write_key(ax: Axes, key: Sequence[Artist], width: float, x: float) -> float:
    """How many inches the key takes above the plot, in as few rows as fit the width."""
    if not key:
        return 0
    texts = [str(handle.get_label()) for handle in key]
    widths = [width_of(text) + 0.35 for text in texts]
    columns = len(key) if sum(widths) <= width else max(int(width / max(widths)), 1)
    ax.legend(
        key,
        texts,
        loc="lower left",
        bbox_to_anchor=(x, 1),
        ncols=columns,
        frameon=False,
        fontsize=FONT,
        labelcolor=INK,
        borderaxespad=0.3,
        borderpad=0,
        columnspacing=1.2,
        labelspacing=0.35,
        handlelength=0.9,
        handletextpad=0.4,
    )
    first_column = texts[: math.ceil(len(key) / columns)]
    lines = max(text.count("\n") + 1 for text in texts)
    return 0.06 + len(first_column) * (0.165 * lines + 0.05)


def _letters(width: float) -> int:
    return int(width / _LETTER)


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF":
        return 1.85
    return 1.25 if letter.isupper() else 1


@cache
def _east_asian_font() -> list[str]:
    """The name of one installed font for Chinese, Japanese and Korean, if there is any."""
    names = sorted({font.name for font in fontManager.ttflist})
    return [name for kind in _EAST_ASIAN_FONTS for name in names if kind in name][:1]
