"""The seven tables as files."""

from pathlib import Path

import pandas as pd

from tfstats import schema
from tfstats.history import History, tables_of
from tfstats.safety import printable, spreadsheet_text


def export(history: History, folder: Path, file_format: str) -> list[Path]:
    paths = []
    for name, table in tables_of(history).items():
        paths.append(folder / f"{name}.{file_format}")
        if file_format == "csv":
            _for_spreadsheets(name, table).to_csv(paths[-1], index=False)
        else:
            table.to_parquet(paths[-1], index=False)
    return paths


def _for_spreadsheets(name: str, table: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for column in table:
        kind, values = schema.TABLES[name][str(column)], table[column]
        if kind == schema.NAMES:
            values = values.map(" ".join, na_action="ignore")
        if kind in (schema.TEXT, schema.NAMES):
            safe = {text: spreadsheet_text(printable(text)) for text in values.dropna().unique()}
            columns[str(column)] = values.map(safe)
    return table.assign(**columns)
