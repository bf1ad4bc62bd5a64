"""A bar for each week: its rate, or its failed applies stacked by problem."""

import math
import textwrap
from datetime import timedelta

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tfstats.charts import groups, style
from tfstats.charts.bar_chart import bars
from tfstats.common.formats import count, list_in_words
from tfstats.common.times import week_of, week_start
from tfstats.errors import TfstatsError

_MOST_LABELS, _FEWEST_WEEKS = 5, 8
_NOTE_LETTERS = 40
_COLOURS = (style.BLUE, style.ORANGE, style.GREEN)


def weeks(
    table: pd.DataFrame, ax: Axes | None = None, *, topic: str = "By week", intervals: bool = False
) -> Axes:
    """The Axes of a chart of each week's rate. A week with no applies is a gap, never a zero.

    A table that is also by `problem`, as from a report's `by_week`, gives stacked counts.
    """
    title = style.label(topic, style.WIDE)
    if "problem" in table and "week" in table:
        return _stacked(table, ax, title)
    groups.require(table, "week")
    if table.attrs.get("failures_only"):
        return bars(table, ax, most=8, topic=topic)
    dated = table.dropna(subset="week").set_index("week")
    if dated.index.has_duplicates:
        raise TfstatsError("this chart needs a frequency table grouped by week alone")
    ax, notes = style.prepare(ax), _undated_note(table)
    if not dated["affected"].any():
        return _say_none(ax, title, dated.index, notes, dated["applies"].sum())

    shown = dated.reindex(_lay_out_weeks(ax, dated.index))
    places, is_pale = np.arange(len(shown)), groups.is_thin(shown)
    limit = shown["high" if intervals else "rate"][~is_pale].max()
    limit = 1.08 * (limit if limit > 0 else shown["rate"].max())
    colours = [style.GREY if pale else style.BLUE for pale in is_pale]
    ax.bar(places, shown["rate"], 0.75, color=colours)
    if intervals:
        ax.vlines(places, shown["low"], shown["high"], color=style.INK, linewidth=0.8)
    ax.set_ylim(0, limit)
    ax.yaxis.set_major_formatter(style.AS_PERCENT)
    if (is_pale & (shown["affected"] > 0)).any():
        notes.append("Grey: too few applies to judge")
    newest = dated.sort_index().tail(1)
    description = "in the week of " + groups.describe(newest, newest.index.map(_day).to_series())
    size = (style.NARROW, 1.7)
    return style.finish(ax, title, description, size, notes=notes, left=0.45, tick_lines=1)


def _stacked(table: pd.DataFrame, ax: Axes | None, title: str) -> Axes:
    """Each week's failed applies, with a colour for each of the first few problems."""
    dated, notes = table.dropna(subset="week"), _undated_note(table)
    failed = table[table["affected"] > 0]
    is_mostly_undated = dated["affected"].sum() < failed["affected"].sum() / 2
    if is_mostly_undated or (len(failed) and dated["week"].nunique() < 2):
        totals = failed.groupby("problem", sort=False)[["affected"]].sum().reset_index()
        totals = totals.assign(applies=totals["affected"], rate=1)
        totals.attrs["failures_only"] = True
        return bars(totals, ax, most=8, topic="Failures, by cause")
    ax = style.prepare(ax)
    if not dated["affected"].any():
        return _say_none(ax, title, pd.Index(dated["week"].unique()), notes)

    failed = failed.dropna(subset="week")
    problems = failed.drop_duplicates("problem").set_index("problem")["note"].fillna("")
    colours = dict(zip(problems.index, _COLOURS, strict=False))
    named = failed["problem"].where(failed["problem"].isin(colours), "")
    counts = failed.groupby(["week", named])["affected"].sum().unstack(fill_value=0)
    counts = counts.reindex(_lay_out_weeks(ax, pd.Index(dated["week"])), fill_value=0)
    below, key = np.zeros(len(counts)), []
    for name, colour in (colours | {"": style.GREY}).items():
        if name in counts:
            places = np.flatnonzero(counts[name])
            ax.bar(places, counts[name].iloc[places], 0.75, bottom=below[places], color=colour)
            below += counts[name].to_numpy()
            key.append(Patch(color=colour, label=_in_key(name or "others", problems.get(name, ""))))
    ax.text(len(below) - 1, below[-1], f"{below[-1]:,.0f}", ha="center", va="bottom", weight="bold")
    ax.set_ylim(0, below.max() * 1.15)
    ax.locator_params(axis="y", integer=True)
    first_problems = list_in_words(map(style.label, problems.index), 3)
    description = (
        f"{below[-1]:,.0f} in the week of {_day(counts.index[-1])}, and {below.sum():,.0f} since "
        f"{_day(dated['week'].min())}, on {first_problems}."
    )
    size = (style.WIDE, 1.6)
    return style.finish(ax, title, description, size, notes=notes, key=key, left=0.35, tick_lines=1)


def _in_key(name: str, note: str) -> str:
    """A name above its note, in lines that fit a phone."""
    lines = [name, *textwrap.wrap(note, _NOTE_LETTERS, max_lines=2, placeholder="…")]
    return "\n".join(style.label(line, style.PHONE - 0.3) for line in lines)


def _say_none(ax: Axes, title: str, names: pd.Index, notes: list[str], applies: int = 0) -> Axes:
    if names.empty:
        return style.say(ax, title, "no apply that changed a resource has a date.")
    extent = f"of {count(applies, 'apply')} failed" if applies else "so far"
    sentence = f"none {extent}, in {count(len(names), 'week')} with changes."
    return style.say(ax, title, " ".join([sentence, *notes]))


def _undated_note(table: pd.DataFrame) -> list[str]:
    failed = table.loc[table["week"].isna(), "affected"].sum()
    return [f"Not shown: {count(failed, 'undated apply')} that failed."] if failed else []


def _lay_out_weeks(ax: Axes, names: pd.Index) -> list[str]:
    """Every week from the first to the last, having labelled the axes to match."""
    last = week_start(names.max())
    first = min(week_start(names.min()), last - timedelta(weeks=_FEWEST_WEEKS - 1))
    spanned = [week_of(monday) for monday in pd.date_range(first, last, freq="7D")]
    step = math.ceil(len(spanned) / _MOST_LABELS)
    ticks = range(len(spanned) - 1 - step // 3, -1, -step)  # the last label must not overhang
    name = _day if len(spanned) <= 52 else lambda week: f"{week_start(week):%b %Y}"
    ax.set_xticks(ticks, [name(spanned[tick]) for tick in ticks])
    ax.set_xlim(-0.6, len(spanned) - 0.4)
    ax.locator_params(axis="y", nbins=4, steps=[1, 2, 5, 10])
    ax.grid(axis="y", color=style.FAINT)
    return spanned


def _day(week: str) -> str:
    monday = week_start(week)
    return f"{monday.day} {monday:%b}"
