"""Each workspace's runs over time: the applies of an investigation, or an upgrade's rollout."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from tfstats.charts import style
from tfstats.common.formats import UNKNOWN, count

_MARKS: dict[str, dict[str, Any]] = {
    "passed": {"marker": "o", "markersize": 3, "color": "#9AA5B1"},
    "other failure": {"marker": "s", "markersize": 4, "color": style.INK},
    "inconsistency": {"marker": "X", "markersize": 7, "color": style.FAILED, "markeredgewidth": 0},
}
_RUN_MARKS: dict[str, dict[str, Any]] = {
    "planned": {"marker": "o", "markersize": 3.5, "color": "#8793A2", "fillstyle": "none"},
    "applied": {"marker": "o", "markersize": 3.5, "color": "#8793A2"},
    "other failure": {"marker": "x", "markersize": 4, "color": style.MUTED},
    "replaces": {"marker": "D", "markersize": 5.5, "color": style.FAILED},
    "failed": {"marker": "X", "markersize": 8, "color": style.FAILED, "markeredgewidth": 0},
}
_SHADES = {"new": "#DCEBF7", "between": "#F3EBD8"}
_ROLLOUT_ROW_INCHES, _WIDEST_NAME = 0.26, 1.7
_TITLE = "Each workspace's applies"
_ROW_INCHES = 0.5
_DATED_SHARE = 0.7  # of the width, when there are undated applies too


def timeline(applies: pd.DataFrame, ax: Axes | None = None, *, most: int = 10) -> Axes:
    """The Axes of a chart with a mark for each apply, in the `most` worst workspaces.

    `applies` has `workspace`, `started_at`, `outcome`, `affected` and `provider_version`, oldest
    first; a workspace that is `failing` leads. Undated applies are drawn in a shaded band.
    """
    ax = style.prepare(ax)
    if applies.empty:
        return style.say(ax, _TITLE, "none changed such a resource.")
    applies = applies.assign(workspace=applies["workspace"].fillna(UNKNOWN))
    failing = applies.get("failing", False)
    totals = (
        applies.assign(failing=failing)
        .groupby("workspace")
        .agg(failing=("failing", "any"), sum=("affected", "sum"), size=("affected", "size"))
    )
    totals = totals.sort_values(["failing", "sum", "size"], ascending=False)
    has_failed = totals.pop("failing") | (totals["sum"] > 0)
    hit = int(has_failed.sum())
    shown = totals[has_failed | (hit == 0)].head(most)
    drawn = applies[applies["workspace"].isin(shown.index)]
    marks = pd.Series("passed", drawn.index).case_when(
        [(drawn["affected"], "inconsistency"), (drawn["outcome"] == "failed", "other failure")]
    )
    drawn = drawn.assign(mark=marks, x=_lay_out_time(ax, drawn["started_at"], drawn["workspace"]))
    for y, (workspace, affected, exposed) in enumerate(shown.itertuples()):
        _draw_row(ax, drawn[drawn["workspace"] == workspace], y)
        style.write_at(ax, 1, y - 0.34, f"{affected:,} of {exposed:,}")
    names = [style.label(workspace, 2.7) for workspace in shown.index]
    style.name_rows(ax, np.arange(len(shown)) - 0.34, names)
    ax.set(xlim=(-0.02, 1.02), ylim=(len(shown) - 0.5, -0.5))

    notes = []
    if len(shown) < hit:
        notes.append(
            f"{len(shown)} of the {hit:,} workspaces that failed, those still failing first"
        )
    if undated := int(applies["started_at"].isna().sum()):
        notes.append(f"Shaded: {count(undated, 'undated apply')}, in file order")
    labels = {"inconsistency": applies.attrs.get("affected_by", "inconsistency")}
    key = [
        Line2D([], [], ls="", label=labels.get(name, name), **mark) for name, mark in _MARKS.items()
    ]
    key.insert(0, Line2D([], [], ls="", marker="|", ms=10, color=style.BLUE, label="new version"))
    description = (
        f"{totals['sum'].sum():,} of {count(len(applies), 'apply')} failed, in {hit:,} of "
        f"{count(len(totals), 'workspace')}."
    )
    size = (style.WIDE, _ROW_INCHES * len(shown))
    return style.finish(ax, _TITLE, description, size, notes=notes, key=key[::-1], tick_lines=1)


def rollout(
    runs: pd.DataFrame, ax: Axes | None = None, *, most: int = 12, new: str = "the new version"
) -> Axes:
    """The Axes of a chart with a mark for each run in the first `most` workspaces.

    `runs` is an upgrade's `timeline`.
    """
    ax, title = style.prepare(ax), "Each workspace's runs"
    if runs.empty:
        return style.say(ax, title, "No run has ended on either version.")
    runs = runs.fillna({"workspace": UNKNOWN})
    names = runs["workspace"].unique()
    runs = runs[runs["workspace"].isin(names[:most])]
    runs = runs.assign(x=_lay_out_time(ax, runs["time"], runs["workspace"]))
    if "side" not in runs:
        runs["side"] = runs["upgraded"].map({True: "new", False: "old"})
    for y, (_, row) in enumerate(runs.groupby("workspace", sort=False)):
        _shade(ax, row, y)
        for went, mark in _RUN_MARKS.items():
            xs = row.loc[row["went"] == went, "x"]
            ax.plot(xs, [y] * len(xs), linestyle="", clip_on=False, **mark)
    labels = [style.label(name, _WIDEST_NAME) for name in names[:most]]
    ax.set_yticks(range(len(labels)), labels, color=style.INK)
    ax.set(xlim=(-0.025, 1.015), ylim=(len(labels) - 0.5, -0.5))

    used = [went for went in _RUN_MARKS if (runs["went"] == went).any()]
    key = [
        Line2D(
            [],
            [],
            linestyle="",
            label=went.replace("planned", "planned, or no change"),
            **_RUN_MARKS[went],
        )
        for went in used[::-1]
    ]
    meanings = {"new": style.label(f"on {new}"), "between": "on a version between"}
    shaded = [
        Patch(color=colour, label=meanings[side])
        for side, colour in _SHADES.items()
        if (runs["side"] == side).any()
    ]
    return style.finish(
        ax,
        title,
        f"{count(len(runs), 'run')} in {count(len(labels), 'workspace')}",
        (style.WIDE, _ROLLOUT_ROW_INCHES * len(labels)),
        notes=[f"And {count(len(names) - most, 'more workspace')}."] if len(names) > most else [],
        key=[*shaded, *key],
        left=max(map(style.width_of, labels)) + 0.1,
        tick_lines=1,
    )


def _shade(ax: Axes, runs: pd.DataFrame, y: int) -> None:
    """Shade a workspace's row from each run on a later version until its next run."""
    starts = runs["x"] - 0.008
    widths = starts.shift(-1, fill_value=1.008) - starts
    for side, colour in _SHADES.items():
        is_on_side = runs["side"] == side
        if is_on_side.any():
            stretches = list(zip(starts[is_on_side], widths[is_on_side], strict=True))
            ax.broken_barh(stretches, (y - 0.38, 0.76), color=colour, linewidth=0)


def _lay_out_time(ax: Axes, times: pd.Series, workspaces: pd.Series) -> pd.Series:
    """Each run's place from 0 to 1, having labelled the axis. Undated runs get a shaded band."""
    undated = times.isna()
    width = _DATED_SHARE if undated.any() else 1
    if undated.all():
        width = 0
    xs, ticks = pd.Series(width / 2, times.index), {}
    if not undated.all():
        first, span = times.min(), times.max() - times.min()
        form = _tick_format(span.days)
        ticks = {width / 2: f"{first:%Y-%m-%d}"}
        if span:
            xs = width * (times - first) / span
            shares = np.linspace(0.08, 0.92, 3 if undated.any() else 4)
            ticks = {width * share: (first + span * share).strftime(form) for share in shares}
    if undated.any():
        start = width and width + 0.04
        order = times[undated].groupby(workspaces).cumcount()
        xs[undated] = start + (1 - start) * (order + 0.5) / (order.max() + 1)
        ax.axvspan(start - 0.02, 1.02, color="#F0F2F5", linewidth=0, zorder=-1)
        ticks[(start + 1) / 2] = "undated"
    ax.set_xticks(list(ticks), list(ticks.values()))
    return xs


def _tick_format(days: int) -> str:
    if days < 2:
        return "%H:%M"
    return "%d %b" if days < 300 else "%b %Y"


def _draw_row(ax: Axes, applies: pd.DataFrame, y: int) -> None:
    ax.axhline(y, color=style.FAINT, linewidth=0.8, zorder=0)
    for name, mark in _MARKS.items():
        xs = applies.loc[applies["mark"] == name, "x"]
        ax.plot(xs, [y] * len(xs), linestyle="", clip_on=False, **mark)
    known = applies.dropna(subset="provider_version")
    versions = known["provider_version"].astype("str")
    changes = known[versions != versions.shift()].iloc[1:]
    ax.vlines(changes["x"], y - 0.12, y + 0.36, color=style.BLUE, linewidth=1.2)
    room = 0.17  # a version's label, as a share of the width
    following = changes["x"].shift(-1, fill_value=1.04)
    preceding = changes["x"].shift(1, fill_value=-room)
    for x, before, after, version in zip(
        changes["x"], preceding, following, changes["provider_version"], strict=True
    ):
        text, look = style.label(version, 0.65), {"fontsize": style.FONT, "color": style.BLUE}
        if after - x >= room:
            ax.text(x, y + 0.36, f" {text}", **look)  # type: ignore[arg-type]
        elif x - before >= 2 * room:
            ax.text(x, y + 0.36, f"{text} ", ha="right", **look)  # type: ignore[arg-type]
