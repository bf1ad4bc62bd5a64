"""The files that are read whole: how large each may be, and their text."""

import json
import math
from dataclasses import dataclass
from typing import IO, Any

from tfstats.errors import TfstatsError

_MEBIBYTE = 2**20
_WINDOWS = "cp1252"
# Only whether an encoding fits counts, and judging how the text looks is most of the work.
_WITHOUT_GUESSES: dict[str, Any] = {
    "chunk_size": 1,
    "steps": 1,
    "preemptive_behaviour": False,
    "enable_fallback": False,
}


@dataclass(frozen=True)
class Limit:
    what: str
    mebibytes: int

    def check(self, size: int) -> None:
        if size > self.mebibytes * _MEBIBYTE:
            raise TfstatsError(f"larger than the limit of {self.mebibytes:,} MiB for {self.what}")

    def read(self, stream: IO[bytes]) -> bytes:
        """All of a stream, which is refused as soon as it passes the limit."""
        blocks, size = [], 0
        while block := stream.read(_MEBIBYTE // 16):
            blocks.append(block)
            size += len(block)
            self.check(size)
        return b"".join(blocks)


COMPANION = Limit("a sidecar or a lock file", 32)
KNOWN_ISSUES = Limit("known issues", 4)
CHANGELOG = Limit("a changelog", 20)
NOTEBOOK = Limit("a notebook", 256)
PLAN_DOCUMENT = Limit("a plan as JSON", 512)
STANDARD_INPUT = Limit("standard input; give the log as a file", 1024)


def saved_text(data: bytes) -> str:
    """The file's text in whichever encoding the editor chose, with plain newlines and spaces."""
    from charset_normalizer import from_bytes  # a cached load reads no sidecar

    # Unicode wins if it fits: judged by how its text looks, `£5` in UTF-8 would lose.
    unicode = json.detect_encoding(data).removesuffix("-sig")
    readings = from_bytes(
        data, cp_isolation=[unicode, _WINDOWS], threshold=math.inf, **_WITHOUT_GUESSES
    )
    text = str(min(readings, key=lambda reading: reading.encoding == _WINDOWS, default=""))
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
