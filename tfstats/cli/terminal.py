"""Print log text as text: no escape codes, and no markup."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tfstats.errors import TfstatsError
from tfstats.safety import printable

_LABEL_WIDTH = 14


def say(line: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(line), style))


def remark(line: str) -> None:
    print(printable(line), file=sys.stderr)


def labelled(label: str, lines: list[str]) -> None:
    """A hanging label. Long words stay whole, so that paths and links can be copied."""
    console = Console(soft_wrap=True)
    width = min(console.width, 110) - _LABEL_WIDTH - 2
    for line in lines:
        for part in textwrap.wrap(
            printable(line), width, break_long_words=False, break_on_hyphens=False
        ):
            console.print(Text.assemble((f"  {label:<{_LABEL_WIDTH}}", "cyan"), part))
            label = ""


@contextmanager
def working(on: str) -> Iterator[None]:
    """A spinner, on a terminal only."""
    with Console(stderr=True).status(on) if sys.stderr.isatty() else nullcontext():
        yield


def output_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TfstatsError(f"cannot write to {folder}: {error.strerror}") from None
    return folder
