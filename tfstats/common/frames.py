"""Small pandas helpers that the loader and the analyses share."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import pandas_dtype

from tfstats import schema
from tfstats.common.versions import in_order

Tables = dict[str, pd.DataFrame]
Record = dict[str, Any]
T = TypeVar("T")

_DTYPES = {
    schema.TEXT: pandas_dtype("str"),
    schema.TIME: pandas_dtype("datetime64[us, UTC]"),
    schema.INTEGER: pandas_dtype("int64"),
    schema.COUNT: pandas_dtype("Int64"),
    schema.NUMBER: pandas_dtype("float64"),
    schema.FLAG: pandas_dtype("bool"),
    schema.MAYBE: pandas_dtype("boolean"),
}


def conform(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """A table with exactly its declared columns and dtypes."""
    kinds = schema.TABLES[name]
    public = [column for column in kinds if not column.startswith("_")]
    columns = {column: _as_kind(table[column], kinds[column]).array for column in public}
    return pd.DataFrame(columns, copy=False)


def _as_kind(values: pd.Series, kind: str) -> pd.Series:
    if kind == schema.VERSION:
        return as_versions(values)
    if kind == schema.NAMES:
        return _as_names(values)
    return values if values.dtype == _DTYPES[kind] else values.astype(_DTYPES[kind])


def as_versions(values: pd.Series) -> pd.Series:
    """An ordered categorical, so that 5.9.0 sorts before 5.10.0."""
    codes, versions = values.astype("str").factorize()
    order = pd.Index(in_order(versions), dtype="str")
    column = pd.Categorical.from_codes(codes, pd.Index(versions)).set_categories(
        order, ordered=True
    )
    return pd.Series(column, values.index)


def _as_names(values: pd.Series) -> pd.Series:
    """Tuples of names, from names joined by spaces."""
    codes, spellings = values.factorize()
    names = pd.Series([*(tuple(text.split()) for text in spellings), None], dtype=object)
    return names.take(codes).set_axis(values.index)


def look_up(
    left: pd.DataFrame, right: pd.DataFrame, on: list[str], columns: list[str]
) -> pd.DataFrame:
    """`columns` of the first row of `right` that matches each row of `left`, or missing values.

    A missing key matches a missing key.
    """
    # A merge would do, but takes several times as long, and the reports look up a great deal.
    found = pc.index_in(_keys(left, on), _keys(right, on)).fill_null(-1).to_numpy()
    taken = {name: right[name].array.take(found, allow_fill=True) for name in columns}
    return pd.DataFrame(taken, left.index, copy=False)


def _keys(table: pd.DataFrame, columns: list[str]) -> pa.Array:
    """One text for each row, which differs where any of the columns does."""
    texts = [pa.array(table[name]).cast(pa.large_string()) for name in columns]
    if len(texts) == 1:
        return texts[0]
    gap = pa.scalar("\0", pa.large_string())
    return pc.binary_join_element_wise(*texts, gap, null_handling="replace", null_replacement="\1")


def keep_runs(tables: Tables, wanted: pd.Series) -> Tables:
    """The tables without the rows of unwanted runs. `files` stays whole."""
    ids = tables["runs"].loc[wanted, "run_id"]
    kept = dict(tables)
    for name in tables.keys() - {"files"}:
        is_wanted = among(tables[name]["run_id"], ids)
        kept[name] = tables[name][is_wanted].reset_index(drop=True)
    return kept


def among(values: pd.Series, others: pd.Series) -> pd.Series:
    """`isin` for long columns of text, which pandas would compare one Python object at a time."""
    found = pc.is_in(pa.array(values, pa.large_string()), pa.array(others, pa.large_string()))
    return pd.Series(found.to_numpy(zero_copy_only=False), values.index)


def records(table: pd.DataFrame) -> list[Record]:
    """Rows as dicts, with every kind of missing value as None."""
    names = [str(name) for name in table.columns]
    rows = table.to_numpy(object, na_value=None)  # type: ignore[arg-type]
    return [dict(zip(names, row, strict=True)) for row in rows]


def rows_as(kind: type[T], table: pd.DataFrame) -> list[T]:
    """Rows as instances of a dataclass, each field from the column of its name."""
    columns = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return [kind(**row) for row in records(table[columns])]


def values_in(table: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    """Each row's values in some columns. On text this is many times quicker than `itertuples`."""
    return zip(*(table[column].tolist() for column in columns), strict=True)


def sets_by(table: pd.DataFrame, key: str, column: str) -> dict[str, set[Any]]:
    """A column's values for each value of `key`. Any other key has an empty set."""
    sets = defaultdict(set)
    for name, value in values_in(table, key, column):
        sets[name].add(value)
    return sets
