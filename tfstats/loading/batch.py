"""Rows as Arrow, the form in which workers return them and the cache keeps them.

A batch has one record for each entry: its `key`, whether it is `cacheable`, and for each table the
list of that entry's rows.
"""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from tfstats import schema
from tfstats.common.frames import Tables
from tfstats.common.safety import printable

_ARROW_TYPES = {
    schema.TEXT: pa.large_string(),
    schema.NAMES: pa.large_string(),
    schema.VERSION: pa.large_string(),
    schema.TIME: pa.timestamp("us", "UTC"),
    schema.INTEGER: pa.int64(),
    schema.COUNT: pa.int64(),
    schema.NUMBER: pa.float64(),
    schema.FLAG: pa.bool_(),
}


Row = Mapping[str, object]
Rows = dict[str, list[Row]]  # by table


class BatchBuilder:
    """Collects the `rows` of one entry after another."""

    def __init__(self) -> None:
        self.rows: Rows = {table: [] for table in schema.TABLES}
        self._keys: list[str] = []
        self._cacheable: list[bool] = []
        self._offsets = {table: [0] for table in schema.TABLES}

    def end_entry(self, key: str, *, cacheable: bool) -> None:
        self._keys.append(key)
        self._cacheable.append(cacheable)
        for table, offsets in self._offsets.items():
            offsets.append(len(self.rows[table]))

    def to_arrow(self) -> pa.Table:
        columns = {
            "key": pa.array(self._keys, pa.large_string()),
            "cacheable": pa.array(self._cacheable, pa.bool_()),
        }
        for table, rows in self.rows.items():
            columns[table] = pa.ListArray.from_arrays(self._offsets[table], _structs(table, rows))
        return pa.table(columns)


def combine(batches: list[pa.Table], keys: pa.Array) -> pa.Table:
    """One batch with a record for each key, in their order."""
    empty = BatchBuilder().to_arrow()
    whole = pa.concat_tables([empty, *(batch.cast(empty.schema) for batch in batches)])
    found = whole["key"].combine_chunks()
    return whole if found.equals(keys) else whole.take(pc.index_in(keys, found))


def to_tables(batch: pa.Table) -> Tables:
    """A DataFrame for each table, with the rows of all the entries."""
    tables = {}
    for name in schema.TABLES:
        structs = pc.list_flatten(batch[name])
        columns = dict(zip(structs.type.names, structs.flatten(), strict=True))
        tables[name] = pa.table(columns).combine_chunks().to_pandas(use_threads=False)
    return tables


def _structs(table: str, rows: list[Row]) -> pa.StructArray:
    """The rows, without the columns that linking fills in."""
    try:
        return pa.array(rows, _STRUCTS[table])
    except UnicodeError:  # a lone surrogate, from a JSON escape or a file name
        return pa.array([_made_printable(row) for row in rows], _STRUCTS[table])


def _made_printable(row: Row) -> Row:
    texts = {name: printable(value) for name, value in row.items() if isinstance(value, str)}
    return {**row, **texts}


def _struct_type(table: str) -> pa.StructType:
    kinds, linked = schema.TABLES[table], schema.ROWS[table].__optional_keys__
    return pa.struct({name: _ARROW_TYPES[kinds[name]] for name in kinds if name not in linked})


_STRUCTS = {table: _struct_type(table) for table in schema.TABLES}
