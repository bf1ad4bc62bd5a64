"""What a cell displays: a section of HTML, such as a report's first screen."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from markupsafe import Markup

from tfstats import templates
from tfstats.analysis.coverage import Coverage, flawed_files, reading_remarks, unmatched_filter
from tfstats.analysis.known_issues import KnownIssue, flaws_of
from tfstats.charts.style import MimeBundle
from tfstats.common import formats
from tfstats.common.frames import records
from tfstats.common.result import METADATA_KEY, Result
from tfstats.history import History, narrowing_of


@dataclass(frozen=True, repr=False)
class Section:
    """HTML for a notebook. A first screen also carries the `result` that the command reads."""

    html: str
    result: Result | None = None

    def _repr_html_(self) -> str:
        return self.html

    def _repr_mimebundle_(self, **_: object) -> MimeBundle:
        metadata = {METADATA_KEY: asdict(self.result)} if self.result else {}
        return {"text/html": self.html, "text/plain": repr(self)}, metadata

    def __repr__(self) -> str:
        content = self.html.replace(templates.STYLE, "")
        spaced = re.sub(r"<(?=(?:div|t[hd]|li|p|h\d|summary)\b)", " <", content)
        return Markup(spaced).striptags()


def sentence(text: str) -> Section:
    return Section(templates.render("sentence.html", sentence=text, for_chart=False))


def screen(
    name: str,
    history: History,
    coverage: Coverage,
    issues: list[KnownIssue],
    *,
    gates: dict[str, str],
    markdown: str | None = None,
    more_filters: dict[str, str] | None = None,
    **facts: Any,
) -> Section:
    """A report's first screen, in the words of `templates/words/NAME.txt`, which gets the `facts`.

    Args:
        gates: Each `--fail-on` gate that would trip, and why.
        markdown: The template of the report's Markdown, if it has one.
        more_filters: Those that the report applies, besides the history's.
    """
    filters, flaws = _filters(history, more_filters or {}), flaws_of(issues)
    facts |= {"coverage": coverage, "filters": filters}
    said = templates.module(name, **facts)
    read = templates.module("coverage", coverage=coverage, flaws=flaws)
    facts |= {
        "said": said,
        "read": read,
        "notices": [*templates.bullets(said.notices), *templates.bullets(read.notices)],
        "files": records(flawed_files(history).head(21)),
        "is_simulated": history.runs["simulated"].any(),
    }
    result = Result(
        name,
        said.about,
        formats.as_sentence(templates.line(said.heading)),
        gates,
        {f"{name}.md": templates.render(markdown, **facts)} if markdown else {},
        [*flaws, *reading_remarks(history)],
        unmatched_filter(history),
    )
    return Section(templates.render("screen.html", **facts), result)


def _filters(history: History, of_report: dict[str, str]) -> list[str]:
    """Each filter in words, such as `workspace prod/*`."""
    named = [(name, [str(value)]) for name, value in of_report.items()]
    for step in narrowing_of(history).steps:
        named += step.options().items()
        named += step.where.items()
    words = {"exclude": "excluding", "resource_type": "resource type"}
    return [f"{words.get(name, name)} {' or '.join(values)}" for name, values in named]
