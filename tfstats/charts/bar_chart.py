"""Rates as horizontal bars, for any grouping."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from tfstats.charts import groups, style
from tfstats.common.formats import UNKNOWN, count, percent
from tfstats.common.frames import records

_ROW_INCHES, _NAME_ABOVE = 0.4, 0.46  # the second is a share of a row
_NOTE_ROWS = 0.42
_RATE_INCHES, _SHARED_BAR_INCHES = 0.55, 1.45


def bars(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    most: int = 14,
    topic: str = "",
    intervals: bool = False,
    scale: float | None = None,
) -> Axes:
    """The Axes of a chart with a bar for each of `most` groups, those that failed first.

    Groups are ranked by rate, except that versions, weeks and months keep their own order. A group
    of under five applies is paler and comes after the rest, so that 1 of 1 never leads. `topic`
    replaces the title, and `intervals` draws the 95% intervals. Charts with one `scale`, as from
    `shared_scale`, draw equal rates equally long. A `note` is written under its bar.
    """
    groups.require(table)
    keys, is_own_axes = groups.keys_of(table), ax is not None
    title = style.label(topic or groups.title_of(keys), style.WIDE)
    ax = style.prepare(ax)
    # Logs that were kept for their failures give counts, and no rate.
    has_rates = not table.attrs.get("failures_only")
    failed = table["affected"] > 0
    is_known = table[[key for key in keys if key.endswith("version")]].notna().all(axis="columns")
    table = table[failed | (is_known & has_rates & (table["applies"] > 0))].reset_index(drop=True)
    if not failed.any():
        extent = f"; the busiest had {count(table['applies'].max(), 'apply')}" if len(table) else ""
        return style.say(ax, title, f"none failed{extent}.")

    shown = _in_display_order(_pick(table, keys, most, has_rates), keys)
    names = groups.names_of(shown, keys)
    if list(names) == [UNKNOWN] and len(table) == 1:
        return style.say(ax, title, "the logs do not give it.")
    description = groups.describe(shown, names, has_rates=has_rates)
    if len(table) == 1 and not is_own_axes and not intervals:
        return style.say(ax, title, f"only {description}")

    texts = [*names, *(shown["note"].dropna() if "note" in shown else ())]
    width = float(np.clip(max(map(style.width_of, texts)), style.COLUMN, style.NARROW))
    notes = shown["note"] if "note" in shown else pd.Series(None, shown.index)
    heights = 1 + _NOTE_ROWS * notes.notna()
    shown = shown.assign(note=notes, place=heights.cumsum() - heights)
    style.name_rows(ax, shown["place"] - _NAME_ABOVE, names.map(style.label))
    _draw(ax, shown, width, has_rates=has_rates, intervals=intervals, scale=scale)
    ax.set(ylim=(heights.sum() - 0.75, -0.72), xticks=[])
    size = (width, _ROW_INCHES * heights.sum())
    return style.finish(ax, title, description, size, notes=_notes(table, shown, has_rates))


def shared_scale(tables: Iterable[pd.DataFrame]) -> float | None:
    """The longest bar in some frequency tables, leaving aside groups too small to judge."""
    longest = [
        _longest(table, "affected" if table.attrs.get("failures_only") else "rate")
        for table in tables
    ]
    return max((length for length in longest if length > 0), default=None)


def _longest(table: pd.DataFrame, column: str) -> float:
    lengths = table[column][~groups.is_thin(table) | (column == "affected")]
    return float(lengths.max() if lengths.max() > 0 else table[column].max())


def _pick(table: pd.DataFrame, keys: list[str], most: int, has_rates: bool) -> pd.DataFrame:
    """The `most` rows to show. No clean group takes the place of one that failed."""
    if not has_rates:
        return table.sort_values("affected", ascending=False, kind="stable").head(most)
    ranked = groups.ranked(table)
    if versions := [key for key in keys if key.endswith("version")]:
        # A failing version says little without the clean ones on either side of it.
        in_order = table.sort_values(versions)
        owners = [in_order[key] for key in keys if key not in versions]
        failed = (in_order["affected"] > 0).groupby(
            owners or pd.Series(0, table.index), dropna=False
        )
        is_beside = failed.shift(1, fill_value=False) | failed.shift(-1, fill_value=False)
        place = 2 * (table["affected"] > 0) + (is_beside & (table["affected"] == 0))
        ranked = ranked.loc[place[ranked.index].sort_values(ascending=False, kind="stable").index]
    return ranked.head(most)


def _in_display_order(ranked: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Versions and periods in their own order, within owners that keep their rank."""
    ordered = [key for key in keys if key.endswith("version") or key in ("week", "month")]
    if not ordered:
        return ranked
    owners = [key for key in keys if key not in ordered]
    rank = ranked.groupby(owners, dropna=False, sort=False).ngroup() if owners else 0
    return ranked.assign(_rank=rank).sort_values(["_rank", *ordered]).drop(columns="_rank")


def _draw(
    ax: Axes,
    shown: pd.DataFrame,
    width: float,
    *,
    has_rates: bool,
    intervals: bool,
    scale: float | None,
) -> None:
    """Draw each row's bar at its `place`, with its figures at the right."""
    places, is_pale = shown["place"], groups.is_thin(shown) & has_rates
    column = "rate" if has_rates else "affected"
    limit = scale or _longest(shown, "high" if intervals and has_rates else column)
    colours = [style.GREY if pale else style.BLUE for pale in is_pale]
    ax.barh(places, shown[column].clip(upper=limit), 0.26, color=colours, zorder=2)
    if intervals and has_rates:
        ends = shown[["low", "high"]].clip(upper=limit)
        ax.hlines(places, ends["low"], ends["high"], color=style.INK, linewidth=1, zorder=3)

    rows = records(shown)
    counts = [f"{row['affected']:,}/{row['applies']:,}" for row in rows]
    for row, pale, fraction in zip(rows, is_pale, counts, strict=True):
        figure = percent(row["rate"]) if has_rates else f"{row['affected']:,}"
        stress = {"weight": "bold", "color": style.INK} if row["affected"] and not pale else {}
        style.write_at(ax, 1, row["place"], figure, **stress)
        if has_rates:
            style.write_at(ax, 1 - _RATE_INCHES / width, row["place"], fraction)
        if row["note"]:
            style.write_at(ax, 0, row["place"] + _NOTE_ROWS, style.label(row["note"]), ha="left")
    figures = _RATE_INCHES + has_rates * (1.15 * max(map(style.width_of, counts)) + 0.1)
    bar_inches = _SHARED_BAR_INCHES if scale else width - figures
    ax.set_xlim(0, limit * width / bar_inches)


def _notes(table: pd.DataFrame, shown: pd.DataFrame, has_rates: bool) -> list[str]:
    notes = []
    if hidden := int((table.drop(shown.index)["affected"] > 0).sum()):
        notes.append(f"{hidden:,} more failed too")
    if has_rates and (groups.is_thin(shown) & (shown["affected"] > 0)).any():
        notes.append("Grey: too few applies to judge")
    return notes
