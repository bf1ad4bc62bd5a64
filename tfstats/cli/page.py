"""An executed notebook as one offline page, by nbconvert: its prose and outputs, and no code."""

import re
from copy import deepcopy
from typing import Any

from markupsafe import Markup
from nbconvert import TemplateExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat.v4 import new_code_cell, new_output

from tfstats import templates
from tfstats.common.safety import printable

_HEADING = re.compile(r"<h1\b[^>]*>(.*?)</h1>", re.DOTALL)
_ATTACHMENT = re.compile(r"""(?<=[("'])attachment:([^)"']+)""")
# What a plotting call returns, when a cell ends without a semicolon.
_PLOT_OBJECT = re.compile(r"(?:array\()?[\[(]*(?:<Axes|<matplotlib\.|<Figure|<\w+Container|Text\()")
# The forms of an output that a page without scripts can show, the best first.
_FORMS = ["image/png", "image/jpeg", "image/svg+xml", "text/html", "text/markdown", "text/plain"]


def heading_of(notebook: Any) -> str | None:
    """The text of the notebook's first top-level heading."""
    heading = _first_heading(notebook)
    return Markup(heading).striptags() if heading else None


def page_of(notebook: Any, heading: str, title: str) -> str:
    """The page's HTML, in which `heading` takes the place of the notebook's own."""
    notebook = deepcopy(notebook)
    notebook.cells = _published(notebook)
    end_matter = _take_end_matter(notebook)
    notebook.cells.append(new_code_cell(outputs=end_matter))  # type: ignore[no-untyped-call]
    exporter = TemplateExporter(  # type: ignore[no-untyped-call]
        template_file="page.html",
        template_paths=[str(templates.FOLDER)],  # by default, the working folder's could win
        filters={"markdown": _as_html, "richest": _richest_form, "printable": printable},
        default_preprocessors=[],
    )
    words = {
        "title": title,
        "heading": heading,
        "replaced_heading": _first_heading(notebook),
        "has_answer": bool(end_matter),
        "style": templates.STYLE,
    }
    html, _ = exporter.from_notebook_node(notebook, words)
    return html


def _published(notebook: Any) -> list[Any]:
    return [cell for cell in notebook.cells if "lab-only" not in cell.metadata.get("tags", ())]


def _first_heading(notebook: Any) -> str:
    for cell in _published(notebook):
        if cell.cell_type == "markdown" and (heading := _HEADING.search(_as_html(cell.source))):
            return heading[0]
    return ""


def _take_end_matter(notebook: Any) -> list[Any]:
    """Remove what each first screen says of its logs and its method, and give that as outputs."""
    endings = []
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            html = output.get("data", {}).get("text/html", "")
            start, mark, ending = html.partition(str(templates.END_MATTER))
            if mark:
                output.data["text/html"] = start
                endings.append(new_output("display_data", {"text/html": ending}))  # type: ignore[no-untyped-call]
    return endings


def _as_html(markdown: str, attachments: dict[str, Any] | None = None) -> str:
    # nbconvert would refuse the whole notebook over a picture that has been deleted.
    for name in set(_ATTACHMENT.findall(markdown)) - set(attachments or ()):
        markdown = markdown.replace(f"attachment:{name}", "")
    renderer = IPythonRenderer(escape=False, attachments=attachments, exclude_anchor_links=True)
    return MarkdownWithMath(renderer=renderer).render(markdown)


def _richest_form(data: dict[str, Any]) -> str | None:
    form = next((form for form in _FORMS if form in data), None)
    if form == "text/plain" and _PLOT_OBJECT.match(data[form]):
        return None
    return form
