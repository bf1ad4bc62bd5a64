"""The share of each group's applies that did not succeed, and how much of that is inconsistency."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tfstats.charts import groups, style
from tfstats.common.formats import count, or_unknown, percent
from tfstats.common.frames import records
from tfstats.errors import TfstatsError

_ROW_INCHES, _NAME_ABOVE = 0.4, 0.46
_BAR_SHARE = 0.62  # of the width


def outcomes(table: pd.DataFrame, ax: Axes | None = None, *, most: int = 10) -> Axes:
    """The Axes of a chart of a report's `outcomes`, for the `most` groups that fared worst."""
    if "unsuccessful" not in table:
        raise TfstatsError("this chart needs a report's outcomes")
    key, has_rates = str(table.columns[0]), not table.attrs.get("failures_only")
    ax = style.prepare(ax)
    title = style.label(f"Applies that did not succeed, by {key}")
    if not table["unsuccessful"].any():
        return style.say(ax, title, f"none of {count(table['applies'].sum(), 'apply')}.")

    whole = table["applies"] if has_rates else 1
    table = table.assign(
        length=table["unsuccessful"] / whole,
        part=table["inconsistent"] / whole,
        is_solid=~groups.is_thin(table) & (table["unsuccessful"] > 0),
    )
    ranked = table.sort_values(["is_solid", "length"], ascending=False, kind="stable")
    shown = ranked.head(most)
    places = np.arange(len(shown))
    ax.barh(places, shown["length"], 0.26, color=style.ORANGE)
    ax.barh(places, shown["part"], 0.26, color=style.BLUE)

    names, parts = [], []
    for place, row in enumerate(records(shown)):
        names.append(style.label(or_unknown(row[key] and str(row[key])), 2.3))
        failed = f"{row['unsuccessful']:,}" + (f"/{row['applies']:,}" if has_rates else "")
        share = percent(row["length"]) if has_rates else ""
        style.write_at(ax, 1, place, f"{failed}   {share}".strip(), color=style.INK)
        style.write_at(ax, 1, place - _NAME_ABOVE, f"{row['inconsistent']:,} on an inconsistency")
        parts.append(f"{names[-1]}, {failed}, {row['inconsistent']:,} on an inconsistency")
    style.name_rows(ax, places - _NAME_ABOVE, names)
    ax.set(xlim=(0, shown["length"].max() / _BAR_SHARE), ylim=(len(shown) - 0.75, -0.72), xticks=[])

    hidden = int((ranked["unsuccessful"][most:] > 0).sum())
    return style.finish(
        ax,
        title,
        "; ".join(parts[:4]) + ".",
        (style.NARROW, _ROW_INCHES * len(shown)),
        notes=[f"{hidden:,} more failed too"] if hidden else [],
        key=[
            Patch(color=style.BLUE, label="inconsistency"),
            Patch(color=style.ORANGE, label="other"),
        ],
    )
