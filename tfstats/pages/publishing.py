"""Run a notebook with papermill, and make a self-contained page of its outputs."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from markupsafe import Markup
from nbconvert import HTMLExporter

from tfstats import bundled
from tfstats.errors import TfstatsError
from tfstats.pages.html import STYLE

# Even if log text got past the escaping, it could run no script and fetch nothing.
_PAGE = Markup("""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="tfstats">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; \
style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>{style}</head>
<body style="margin: 0; background: white"><main>{body}</main></body></html>
""")


def publish(name: str, title: str, parameters: dict[str, Any], folder: Path) -> None:
    """Write `<name>.ipynb` and `<name>.html`."""
    notebook = _execute(bundled.NOTEBOOKS / f"{name}.ipynb", parameters)
    (folder / f"{name}.ipynb").write_text(nbformat.writes(notebook), encoding="utf-8")  # type: ignore[no-untyped-call]
    notebook.cells = [cell for cell in notebook.cells if "lab-only" not in cell.metadata.tags]
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    exporter = HTMLExporter(template_name="basic", exclude_input=True, exclude_output_prompt=True)  # type: ignore[no-untyped-call]
    body, _ = exporter.from_notebook_node(notebook)
    page = _PAGE.format(title=title, style=STYLE, body=Markup(body.replace(STYLE, "")))
    (folder / f"{name}.html").write_text(page, encoding="utf-8")


def _execute(source: Path, parameters: dict[str, Any]) -> Any:
    logging.getLogger("papermill").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as sockets:

        class OwnKernel(AsyncKernelManager):
            """This interpreter, whichever `python3` kernels the user has registered."""

            def __init__(self, **options: Any) -> None:
                if os.name == "posix" and len(sockets) < 90:  # the length a socket's path may have
                    options |= {"transport": "ipc", "ip": f"{sockets}/kernel"}
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

        try:
            return papermill.execute_notebook(
                nbformat.read(source, as_version=4),  # type: ignore[no-untyped-call]
                None,
                parameters,
                kernel_name="python3",
                kernel_manager_class=OwnKernel,
                progress_bar=False,
            )
        except papermill.PapermillExecutionError as error:
            raise TfstatsError(f"{source.name} failed: {error.ename}: {error.evalue}") from error
