"""Rates by attribute and provider version, with a block of rows for each provider."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch, Rectangle

from tfstats.charts import groups, style
from tfstats.charts.bar_chart import bars
from tfstats.common.formats import or_unknown, percent
from tfstats.common.frames import Record, records

_BLUES = LinearSegmentedColormap.from_list("rate", ["#CFE5F5", "#56B4E9", "#003F63"])
_HATCHED: dict[str, Any] = {
    "facecolor": "#F5F7FA",
    "edgecolor": "#D0D6DD",
    "hatch": "////",
    "lw": 0,
}
_CLEAN: dict[str, Any] = {"facecolor": "white", "edgecolor": "#B8C0CA", "lw": 0.8}
_THIN: dict[str, Any] = {"facecolor": "white", "edgecolor": style.BLUE, "lw": 1.6}
_MOST_VERSIONS, _CELL_WIDTH = 6, 0.72
_LINE, _NOTE, _CELL = 0.22, 0.17, 0.38  # heights in inches, which are also the units of the y axis


def heat_map(table: pd.DataFrame, ax: Axes | None = None, *, most: int = 10) -> Axes:
    """The Axes of a map of `most` attributes against the versions of their providers.

    The table is by `attribute` and `provider_version` or `version`, and perhaps `provider` and
    `resource_type`. A `note` is written beside its attribute.
    A cell that was never tried is hatched, so that it cannot be taken for a zero.
    """
    topic = "By attribute and version"
    if "version" in table and "provider_version" not in table:
        table = table.rename(columns={"version": "provider_version"})
    groups.require(table, "attribute", "provider_version")
    if table.attrs.get("failures_only"):
        return bars(table, ax, most=most, topic=topic)
    ax = style.prepare(ax)
    if not table["affected"].any():
        return style.say(ax, topic, "none failed.")
    table = table.reset_index(drop=True)
    keys = [key for key in groups.keys_of(table) if key not in ("provider", "provider_version")]
    cells = groups.ranked(table).assign(
        block=table["provider"].map(or_unknown) if "provider" in table else "",
        row=groups.names_of(table, keys),
        version=table["provider_version"].astype(object).map(or_unknown),
    )
    newest = cells.groupby("block")["provider_version"].transform(_newest)
    is_current = (cells["version"] == newest.astype("str")) & (cells["affected"] > 0)
    # What still fails on the newest version comes first.
    rows = pd.concat([cells[is_current], cells])[["block", "row"]].drop_duplicates().head(most)
    blocks = [
        _within_versions(block, min(most, _MOST_VERSIONS))
        for _, block in cells.merge(rows).groupby("block", sort=False)
    ]
    columns = max(block["version"].nunique() for block in blocks)
    widest = max(style.width_of(name) for block in blocks for name in _texts_in(block))
    width = min(max(style.COLUMN, widest, columns * _CELL_WIDTH), style.NARROW)
    height = _draw(ax, blocks, columns, width)

    names = cells["row"] + " on " + cells["version"]
    hidden = (cells["affected"] > 0).sum() - sum((block["affected"] > 0).sum() for block in blocks)
    notes = [f"{hidden:,} more failed too"] if hidden else []
    if (groups.is_thin(cells) & (cells["affected"] > 0)).any():
        notes.append("Outlined: too few applies to judge")
    key = [Patch(label="never failed", **_CLEAN), Patch(label="not tried", **_HATCHED)]
    size = (width, height)
    return style.finish(ax, topic, groups.describe(cells, names), size, notes=notes, key=key)


def _newest(versions: pd.Series) -> object:
    return versions.sort_values(na_position="first").iloc[-1]


def _within_versions(block: pd.DataFrame, most: int) -> pd.DataFrame:
    """A ranked block's cells on `most` versions: the affected ones, and then the newest."""
    affected = block.loc[block["affected"] > 0, "version"]
    newest = block.sort_values("provider_version", ascending=False)["version"]
    return block[block["version"].isin(pd.concat([affected, newest]).unique()[:most])]


def _texts_in(block: pd.DataFrame) -> list[str]:
    return [*block["row"], *(block["note"].dropna() if "note" in block else ())]


def _draw(ax: Axes, blocks: list[pd.DataFrame], columns: int, width: float) -> float:
    """The height that the blocks took to draw."""
    cells = pd.concat(blocks)
    top_rate = cells.loc[~groups.is_thin(cells), "rate"].max()
    y, places, names = 0.0, [], []
    for block in blocks:
        if provider := block["block"].iloc[0]:
            _write(ax, 0, y + _LINE / 2, style.label(provider, 3.8), ha="left", weight="bold")
            y += _LINE
        versions = block.sort_values("provider_version")["version"].unique()
        for x, version in enumerate(versions):
            _write(
                ax,
                x + 0.48,
                y + _LINE / 2,
                style.label(version, width / columns),
                color=style.MUTED,
            )
        y += _LINE
        for name, row in block.groupby("row", sort=False):
            places.append(y + _LINE / 2)
            names.append(style.label(name))
            for note in row["note"].dropna()[:1] if "note" in row else ():
                y += _NOTE
                _write(ax, 0, y + _LINE / 2, style.label(note), ha="left", color=style.MUTED)
            by_version = {cell["version"]: cell for cell in records(row)}
            for x, version in enumerate(versions):
                _draw_cell(ax, x, y + _LINE, by_version.get(version), top_rate)
            y += _LINE + _CELL + 0.04
        y += 0.08
    ax.set(xlim=(0, columns), ylim=(y, 0), xticks=[])
    style.name_rows(ax, places, names)
    return y


def _draw_cell(ax: Axes, x: int, y: float, cell: Record | None, top_rate: float) -> None:
    look, shade = _HATCHED, 0.0
    if cell:
        text = f"{_compact(cell['affected'])}/{_compact(cell['applies'])}"
        look = _THIN if cell["affected"] else _CLEAN
        if cell["applies"] >= groups.ENOUGH_APPLIES:
            text = f"{percent(cell['rate'])}\n{text}"
            if cell["affected"]:
                shade = cell["rate"] / top_rate
                look = {"facecolor": _BLUES(shade), "lw": 0}
        _write(ax, x + 0.48, y + _CELL / 2, text, color="white" if shade > 0.7 else "black")
    ax.add_patch(Rectangle((x, y), 0.96, _CELL, clip_on=False, **look))


def _write(ax: Axes, x: float, y: float, text: str, **look: Any) -> None:
    defaults: dict[str, Any] = {"ha": "center", "va": "center", "color": style.INK}
    ax.text(x, y, text, fontsize=style.FONT, **(defaults | look))


def _compact(number: int) -> str:
    return str(number) if number < 1000 else f"{number / 1000:.0f}k"
