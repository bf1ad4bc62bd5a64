"""Small pandas helpers that the loader and the analyses share."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tfstats import schema
from tfstats.common.versions import in_order

Tables = dict[str, pd.DataFrame]
Record = dict[str, Any]

_DTYPES = {
    schema.TEXT: "str",
    schema.TIME: "datetime64[us, UTC]",
    schema.INTEGER: "int64",
    schema.COUNT: "Int64",
    schema.NUMBER: "float64",
    schema.FLAG: "bool",
    schema.MAYBE: "boolean",
}


def conform(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """A table with exactly its declared columns and dtypes."""
    columns = {}
    for column, kind in schema.TABLES[name].items():
        if kind == schema.VERSION:
            columns[column] = as_versions(table[column])
        elif kind == schema.NAMES:
            columns[column] = _as_names(table[column])
        elif not column.startswith("_"):
            columns[column] = table[column].astype(pd.api.types.pandas_dtype(_DTYPES[kind]))
    return pd.DataFrame(columns, copy=False).reset_index(drop=True)


def as_versions(values: pd.Series) -> pd.Series:
    """An ordered categorical, so that 5.9.0 sorts before 5.10.0."""
    versions = values.astype("str").astype("category")
    order = pd.Index(in_order(versions.cat.categories), dtype="str")
    return versions.cat.set_categories(order, ordered=True)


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
    gap = pa.scalar("\0", pa.large_string())
    return pc.binary_join_element_wise(*texts, gap, null_handling="replace", null_replacement="\1")


def keep_runs(tables: Tables, wanted: pd.Series) -> Tables:
    """The tables without the rows of unwanted runs. `files` stays whole."""
    ids = tables["runs"].loc[wanted, "run_id"]
    return {
        name: table[among(table["run_id"], ids)].reset_index(drop=True)
        if name != "files"
        else table
        for name, table in tables.items()
    }


def among(values: pd.Series, others: pd.Series) -> pd.Series:
    """`isin` for long columns of text, which pandas would compare one Python object at a time."""
    found = pc.is_in(pa.array(values, pa.large_string()), pa.array(others, pa.large_string()))
    return pd.Series(found.to_numpy(zero_copy_only=False), values.index)


def records(table: pd.DataFrame) -> list[Record]:
    """Rows as dicts, with every kind of missing value as None."""
    names = [str(name) for name in table.columns]
    rows = table.to_numpy(object, na_value=None)  # type: ignore[arg-type]
    return [dict(zip(names, row, strict=True)) for row in rows]
