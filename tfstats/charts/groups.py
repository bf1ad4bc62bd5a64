"""The groups of a frequency table: what to call them, and how to rank them."""

import pandas as pd

from tfstats.analysis.rates import GROUPINGS, MEASURES
from tfstats.common.formats import ENGINE_NAMES, UNKNOWN, WHOLE, count, list_in_words, percent
from tfstats.common.frames import Record, records
from tfstats.common.safety import printable
from tfstats.errors import TfstatsError
from tfstats.schema import ACTION

# With fewer applies a rate is mostly chance, so its bar is paler and leads no chart.
ENOUGH_APPLIES = 5
_NO_ATTRIBUTE = {ACTION: "changed its plan", WHOLE: "vanished or appeared"}
_KNOWN_KEYS = (*GROUPINGS, "workspace", "engine", "engine_version")


def require(table: pd.DataFrame, *columns: str) -> None:
    needed = [*columns, "affected", "applies", "rate"]
    if missing := [name for name in needed if name not in table]:
        raise TfstatsError(f"this chart needs a frequency table with {', '.join(missing)}")


def keys_of(table: pd.DataFrame) -> list[str]:
    """The columns that the table is grouped by."""
    columns = [str(name) for name in table.columns]
    first_measure = min(columns.index(name) for name in MEASURES if name in columns)
    trailing = [name for name in columns[first_measure:] if name in _KNOWN_KEYS]
    return columns[:first_measure] + trailing


def title_of(keys: list[str]) -> str:
    """`By provider version`, for the keys `provider` and `provider_version`."""
    implied = {"provider": "provider_version", "engine": "engine_version"}
    implied |= {"resource_type": "attribute"}
    words = [key.removesuffix("_id") for key in keys if implied.get(key) not in keys]
    return f"By {list_in_words(words)}".replace("_", " ") if keys else "In all"


def names_of(table: pd.DataFrame, keys: list[str]) -> pd.Series:
    """A name for each row, such as `hashicorp/aws 5.40.0` or `aws_vpc.tags_all`."""
    names = [_name({key: row[key] for key in keys}) for row in records(table)]
    return pd.Series(names, table.index, dtype=object)


def _name(values: Record) -> str:
    if values.get("attribute") in _NO_ATTRIBUTE:
        values["attribute"] = _NO_ATTRIBUTE[values["attribute"]]
    elif values.get("resource_type") and values.get("attribute"):
        values["attribute"] = f"{values.pop('resource_type')}.{values['attribute']}"
    if "engine" in values:
        engine = values.pop("engine")
        values = {"engine": ENGINE_NAMES.get(engine, engine), **values}
    if "module" in values:
        values["module"] = values["module"] or "(root)"
    if values and all(value is None for value in values.values()):
        return UNKNOWN
    words = [_unknown(key) if value is None else str(value) for key, value in values.items()]
    return " ".join(words) or "all applies"


def _unknown(key: str) -> str:
    return f"({UNKNOWN} version)" if key.endswith("version") else UNKNOWN


def is_thin(table: pd.DataFrame) -> pd.Series:
    return table["applies"] < ENOUGH_APPLIES


def ranked(table: pd.DataFrame) -> pd.DataFrame:
    """The rows in order: affected ones by rate, then thin affected ones, then clean ones."""
    failing = table["affected"] > 0
    order = pd.DataFrame(
        {
            "failing": failing,
            "solid": failing & ~is_thin(table),
            "rate": table["rate"],
            "applies": table["applies"],
        }
    )
    return table.loc[order.sort_values(list(order.columns), ascending=False).index]


def describe(table: pd.DataFrame, names: pd.Series, *, has_rates: bool = True) -> str:
    """The first few rows that failed, in words: `aws_vpc.tags_all, 3 of 40 applies (7.5%).`"""
    named = list(zip(names, records(table), strict=True))
    failed = [(name, row) for name, row in named if row["affected"]]
    parts = [f"{name}, {_figures(row, has_rates=has_rates)}" for name, row in failed[:3] or named]
    return printable("; ".join(parts)).replace("$", r"\$") + "."


def _figures(row: Record, *, has_rates: bool) -> str:
    if not has_rates:
        return count(row["affected"], "apply")
    return f"{row['affected']:,} of {count(row['applies'], 'apply')} ({percent(row['rate'])})"
