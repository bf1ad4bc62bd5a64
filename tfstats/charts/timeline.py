"""Each workspace's applies over time."""

import matplotlib.dates as mdates
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from tfstats.charts import style
from tfstats.phrases import UNKNOWN, count

_MARKS = {
    "clean": {"marker": "o", "markersize": 3, "color": "#9AA5B1"},
    "other failure": {"marker": "s", "markersize": 4, "color": style.INK},
    "affected": {"marker": "X", "markersize": 7, "color": style.FAILED, "markeredgewidth": 0},
}


def timeline(applies: pd.DataFrame, ax: Axes | None = None, *, most: int = 16) -> Axes:
    """For applies with `workspace`, `time`, `outcome`, `affected` and `version`, oldest first.

    With no dates at all, each workspace's applies are spread out in order.
    """
    applies = applies.assign(workspace=applies["workspace"].fillna(UNKNOWN))
    dated = bool(applies["time"].notna().any())
    if dated:
        applies = applies.dropna(subset="time")
        applies["x"] = mdates.date2num(applies["time"].dt.tz_localize(None).to_numpy())  # type: ignore[no-untyped-call]
    else:
        applies["x"] = applies.groupby("workspace").cumcount() + 1
    totals = applies.groupby("workspace")["affected"].agg(["sum", "size"])
    shown = totals.sort_values(["sum", "size"], ascending=False).head(most)
    ax = style.prepare(ax, 1.5 + 0.36 * len(shown))
    if shown.empty:
        return style.say_empty(ax, "Nothing to chart: no apply was exposed")
    failed = applies["outcome"] == "failed"
    applies["mark"] = failed.map({True: "other failure", False: "clean"})
    applies.loc[applies["affected"], "mark"] = "affected"
    for y, workspace in enumerate(shown.index):
        own = applies[applies["workspace"] == workspace]
        ax.axhline(y, color=style.FAINT, linewidth=0.8, zorder=0)
        for name, mark in _MARKS.items():
            xs = own.loc[own["mark"] == name, "x"]
            ax.plot(xs, [y] * len(xs), linestyle="", clip_on=False, **mark)  # type: ignore[arg-type]
        _mark_versions(ax, own, y, applies["x"].max() - applies["x"].min())
    names = [f"{style.label(name, 28)}  {hit}/{n}" for name, hit, n in shown.itertuples()]
    ax.set_yticks(range(len(shown)), names, color=style.INK, fontsize=style.FONT - 1)
    ax.set_ylim(len(shown) - 0.5, -0.7)
    _label_x(ax, applies["x"], dated, len(shown), len(totals))
    hit = int((totals["sum"] > 0).sum())
    finding = f"{hit} of {count(len(totals), 'exposed workspace')} had an affected apply"
    style.set_title(
        ax, finding + (f", most often {style.label(shown.index[0])}" if hit > 1 else "")
    )
    key = [Line2D([], [], linestyle="", label=name, **mark) for name, mark in _MARKS.items()]  # type: ignore[arg-type]
    change = Line2D([], [], linestyle="", marker="|", markersize=10, color=style.BLUE)
    change.set_label("provider version changed")
    style.set_key(ax, [*key[::-1], change], below=34 if ax.get_xlabel() else 20)
    return ax


def _mark_versions(ax: Axes, own: pd.DataFrame, y: int, span: float) -> None:
    known = own.dropna(subset="version")
    changes = known[known["version"] != known["version"].shift()].iloc[1:]
    ax.vlines(changes["x"], y - 0.42, y + 0.25, color=style.BLUE, linewidth=1.2)
    free_from = float("-inf")
    for x, version in zip(changes["x"], changes["version"], strict=True):
        if x >= free_from:  # labels that would overlap are left out
            text = " " + style.label(version, 12)
            ax.text(x, y - 0.17, text, fontsize=style.FONT - 3, color=style.BLUE)
            free_from = x + span / 9


def _label_x(ax: Axes, xs: pd.Series, dated: bool, shown: int, total: int) -> None:
    margin = max((xs.max() - xs.min()) * 0.02, 0.5)
    ax.set_xlim(xs.min() - margin, xs.max() + 3 * margin)
    notes = [f"the {shown} of {total:,} workspaces with the most affected applies"] * (
        shown < total
    )
    if dated:
        locator = mdates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
    else:
        ax.locator_params(axis="x", integer=True)
        notes.append("applies in file order: none has a date")
    ax.set_xlabel("; ".join(notes), color=style.MUTED, fontsize=style.FONT - 1)
