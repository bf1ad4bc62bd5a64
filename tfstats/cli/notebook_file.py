"""A notebook as a file: its parameters, what it found, and whether anybody has edited it."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import nbformat

from tfstats.common import saved_files
from tfstats.common.result import METADATA_KEY, Result
from tfstats.common.safety import clean_url
from tfstats.errors import TfstatsError

_INJECTED = "injected-parameters"  # the tag of the cell that papermill adds

_COMMANDS = {"weekly": "report", "investigation": "investigate", "upgrade": "upgrade"}


def read_notebook(path: Path) -> Any:
    """The notebook in a file, less an earlier run's outputs, and with that run's parameters."""
    notebook = _as_saved(path)
    notebook.metadata.pop("papermill", None)
    injected = [cell for cell in notebook.cells if _INJECTED in _tags(cell)]
    if defaults := parameters_cell(notebook):  # papermill would replace the injected cell whole
        defaults.source = "\n\n".join(cell.source for cell in [defaults, *injected])
        notebook.cells = [cell for cell in notebook.cells if cell not in injected]
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    return notebook


def _as_saved(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = saved_files.NOTEBOOK.read(file)
        text = json.dumps(json.loads(content))  # whatever encoding it was saved in
        notebook = nbformat.reads(text, as_version=4)  # type: ignore[no-untyped-call]
        if "nbformat_minor" in notebook and all(
            cell.cell_type in ("code", "markdown", "raw")
            and isinstance(cell.source, str)
            and isinstance(_tags(cell), list)
            for cell in notebook.cells
        ):
            return notebook
    except OSError as error:
        raise TfstatsError(f"{path}: {error.strerror}") from None
    except TfstatsError as refusal:
        raise TfstatsError(f"{path}: {refusal}") from None
    except json.JSONDecodeError as error:
        raise TfstatsError(f"{path}: not a Jupyter notebook: not valid JSON: {error}") from None
    except Exception:  # nbformat trips over a damaged file in many ways
        pass
    raise TfstatsError(f"{path}: not a Jupyter notebook: its cells or its version are damaged")


def save(notebook: Any, path: Path) -> None:
    """Write an executed notebook, with a mark by which `is_unedited_output` will know it."""
    notebook.metadata[METADATA_KEY] = {"cells": _digest(notebook.cells)}
    notebook.metadata.papermill.input_path = None  # it would be a second copy of every cell
    nbformat.write(notebook, path)  # type: ignore[no-untyped-call]


def is_unedited_output(path: Path) -> bool:
    """Whether a report wrote this notebook, and no cell has been changed since."""
    try:
        notebook = _as_saved(path)
        return bool(notebook.metadata[METADATA_KEY].cells == _digest(notebook.cells))
    except (TfstatsError, KeyError, AttributeError):
        return False


def _digest(cells: list[Any]) -> str:
    """A digest of what a person writes in cells, which only running them again leaves alone."""
    written = [(cell.source, _tags(cell)) for cell in cells if cell.source]
    return hashlib.sha256(json.dumps(written).encode()).hexdigest()


def parameters_cell(notebook: Any) -> Any:
    """The cell that papermill overrides, or None."""
    return next((cell for cell in notebook.cells if "parameters" in _tags(cell)), None)


def parameter_names(notebook: Any) -> set[str]:
    """The names that the notebook's parameters cell assigns."""
    cell = parameters_cell(notebook)
    return set(re.findall(r"^(\w+)\s*(?::[^=\n]*)?=", cell.source if cell else "", re.MULTILINE))


def results_of(notebook: Any, report: str) -> list[Result]:
    """What the executed notebook's first screens of this kind of report say, in order."""
    results = [
        Result(**output.metadata[METADATA_KEY])
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if METADATA_KEY in output.get("metadata", ())
    ]
    if results and all(result.report != report for result in results):
        command = _COMMANDS[results[0].report]
        raise TfstatsError(f"that notebook is for `tfstats {command}`, so publish it with that")
    return [result for result in results if result.report == report]


def without_url_secrets(notebook: Any, parameters: dict[str, Any]) -> Any:
    """The executed notebook, less the login and query of each URL among its parameters."""
    text = json.dumps(notebook)
    for given in parameters.values():
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, str) and "://" in value:
                text = text.replace(json.dumps(value)[1:-1], json.dumps(clean_url(value))[1:-1])
    return nbformat.from_dict(json.loads(text))  # type: ignore[no-untyped-call]


def _tags(cell: Any) -> Any:
    return cell.metadata.get("tags", [])
