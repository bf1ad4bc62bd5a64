"""The rate by week."""

from datetime import timedelta

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tfstats.charts import style
from tfstats.errors import TfstatsError
from tfstats.phrases import count, percent
from tfstats.times import week_of, week_start

_MOST_COUNTED = 30


def weeks(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The rate and its interval for each week. A week with no applies is a gap, never a zero."""
    style.require(table, "week")
    dated = table.dropna(subset="week").set_index("week")
    ax = style.prepare(ax, 3.5 if len(dated) else 1)
    if dated.empty:
        return style.say_empty(ax, "Nothing to chart: no apply has a date")
    if dated.index.has_duplicates:
        raise TfstatsError("this chart needs a frequency table grouped by week alone")
    first, last = week_start(dated.index.min()), week_start(dated.index.max())
    first = min(first, last - timedelta(weeks=4))
    mondays = [first + timedelta(weeks=n) for n in range((last - first).days // 7 + 1)]
    shown = dated.reindex([week_of(monday) for monday in mondays])
    places, final = range(len(shown)), style.final_plan_rate(shown)
    ax.bar(places, final, 0.7, color=style.FINAL_PLAN)
    ax.bar(places, shown["rate"] - final, 0.7, bottom=final, color=style.OTHER_KINDS)
    ax.vlines(places, shown["low"], shown["high"], color=style.INK, linewidth=1)
    limit = style.rate_limit(dated)
    beyond = np.flatnonzero(shown["high"] > limit)
    style.mark_overflow(ax, beyond, [limit] * len(beyond), "^")
    ax.set(xlim=(-0.6, len(shown) - 0.4), ylim=(0, limit))
    ax.yaxis.set_major_formatter(style.AS_PERCENT)
    ax.locator_params(axis="y", nbins=5, steps=[1, 2, 5, 10], prune="lower")
    ax.grid(axis="y", color=style.FAINT)
    if len(shown) <= _MOST_COUNTED:
        _count_below(ax, shown)
    else:
        ticks = places[:: -(len(shown) // 7)]
        ax.set_xticks(ticks, [shown.index[tick] for tick in ticks], fontsize=style.FONT - 1)
    undated = int(table.loc[table["week"].isna(), "applies"].sum())
    if undated:
        note = f"not shown: {count(undated, 'apply')} of unknown week"
        ax.set_xlabel(note, color=style.MUTED, fontsize=style.FONT - 1)
    style.set_title(ax, _finding(dated))
    style.set_key(ax, style.kinds_key(), below=56 if undated else 42)
    return ax


def _count_below(ax: Axes, shown: pd.DataFrame) -> None:
    def short(number: float) -> str:
        if number != number:
            return "–"
        return f"{number / 1000:.0f}k" if number >= 1000 and len(shown) > 12 else f"{number:.0f}"

    columns = zip(shown.index, shown["affected"], shown["applies"], strict=True)
    texts = [f"{week[-2:]}\n{short(hit)}\n{short(n)}" for week, hit, n in columns]
    size = style.FONT - (3 if len(shown) > 12 and shown["applies"].max() > 99 else 1.5)
    ax.set_xticks(range(len(shown)), texts, fontsize=size, linespacing=1.4)
    ax.annotate(
        "week\naffected\napplies",
        (0, 0),
        (-3, -3.5),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="right",
        va="top",
        fontsize=size,
        linespacing=1.4,
        color=style.INK,
    )


def _finding(dated: pd.DataFrame) -> str:
    if not dated["affected"].any():
        return f"No apply was affected in {count(len(dated), 'week')}"
    newest, peak = dated.index.max(), dated["rate"].idxmax()
    finding = f"{percent(dated['rate'][newest])} of applies were affected in {newest}"
    if len(dated) == 1:
        return finding
    if peak == newest:
        return f"{finding}, the highest rate shown"
    return f"{finding}; the peak was {percent(dated['rate'].max())} in {str(peak)[-3:]}"
