"""Print log text as text: no escape codes, no markup, and no command to a CI runner."""

import io
import json
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from tfstats.common.safety import printable, without_ci_commands

_LABEL_WIDTH = 14


def say(line: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(_inert(line), style))


def heading(sentence: str, style: str = "bold") -> None:
    """A sentence from the templates, if there is one, less the backticks around its names."""
    if sentence:
        say(sentence.replace("`", ""), style)


def remark(line: str) -> None:
    print(_inert(line), file=sys.stderr)


def markdown(text: str) -> None:
    """Markdown for a file or another program, which expects UTF-8 in any locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    print(without_ci_commands(text.rstrip("\n")))


def as_json(value: object) -> None:
    """JSON in ASCII, which is UTF-8 too. A CI command is spelt with an escape, so it reads back."""
    print(json.dumps(value, indent=2).replace("##", "#\\u0023"))


def labelled(label: str, lines: list[str]) -> None:
    """A hanging label. Long words stay whole, so that paths and links can be copied."""
    console = Console(soft_wrap=True)
    width = min(console.width, 110) - _LABEL_WIDTH - 2
    for line in lines:
        text = printable(line).replace("`", "")
        for part in textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False):
            console.print(Text.assemble((f"  {label:<{_LABEL_WIDTH}}", "cyan"), _inert(part)))
            label = ""


def command(label: str, line: str) -> None:
    """A labelled command, on one line however long, so that it can be copied."""
    label = f"  {label:<{_LABEL_WIDTH}}"
    Console(soft_wrap=True).print(Text.assemble((label, "cyan"), _inert(line)))


@contextmanager
def working(on: str) -> Iterator[Callable[[str], None]]:
    """A spinner, on a terminal only, and a function that shows a line of progress beside it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    with Console(stderr=True).status(on) as spinner:
        yield lambda progress: spinner.update(Text(printable(progress or on)))


def _inert(line: str) -> str:
    return without_ci_commands(printable(line))
