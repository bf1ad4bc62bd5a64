"""Step 3: split interleaved output by Terragrunt unit, and set Terragrunt's echoes apart."""

import re
from collections import defaultdict
from dataclasses import replace

from tfstats.parsing import envelopes, seams
from tfstats.parsing.decoding import strip_controls
from tfstats.parsing.passages import Clock, Passage

_ECHO_OPENER = re.compile(
    r'(?:Failed to execute "?(?:\S*/)?(?:terraform|tofu)[^\n]{0,999}?|invocation failed)'
    r" in (\S+)(?: stderr=)?[ \r]*$",
    re.MULTILINE,
)
_ECHO_END = re.compile(r"\s*exit status \d")

Stream = tuple[str | None, bool]


class UnitSplitter:
    """Remembers, from chunk to chunk, which units exist and whether an echo is under way."""

    def __init__(self) -> None:
        self.engines: dict[str | None, str] = {}
        self._relative: set[str] = set()
        self._commands: dict[str | None, str] = {}
        self._unfinished: Stream | None = None
        self._resumed: Stream | None = None

    def begin_chunk(self) -> None:
        self._resumed, self._unfinished = self._unfinished, None

    @property
    def resuming(self) -> bool:
        return self._resumed is not None

    def may_hold_echo(self, passage: Passage) -> bool:
        return not passage.echo and (self.resuming or "Failed to execute" in passage.text)

    def split(self, passage: Passage, clock: Clock) -> list[Passage] | None:
        """Open the envelopes and sort the lines into streams. None if that is no change."""
        opened = [(number, line, envelopes.open_line(line)) for number, line in passage.lines()]
        found = [(number, envelope) for number, _, envelope in opened if envelope]
        timed = [(number, envelope.time) for number, envelope in found if envelope.time]
        clock.add((number for number, _ in timed), [time for _, time in timed], trusted=True)
        if found and not any(envelope.terragrunt for _, envelope in found):
            # Another logger's envelopes, which may hold Terragrunt's: those come next.
            plain = passage.with_lines((n, e.text if e else line) for n, line, e in opened)
            plain = seams.mend(plain)
            return [plain.with_text(strip_controls(plain.text))]
        units = self._name_units([envelope for _, envelope in found])
        streams: dict[Stream, list[tuple[int, str]]] = defaultdict(list)
        echo, self._resumed = self._resumed, None
        for number, text, envelope in opened:
            unit = passage.unit
            if envelope:
                echo, unit = None, units[envelope.unit] or unit
                text = strip_controls(self._announced(envelope, unit))
            for line in text.split("\n"):
                if " in " in line and (opener := _ECHO_OPENER.search(line)):
                    echo = (self._unit(opener[1]) or unit, True)
                    line = "╵"  # ends the message above, and is no opener on a second pass
                streams[echo or (unit, passage.echo)].append((number, line))
                if echo and _ECHO_END.match(line):
                    echo = None
        self._unfinished = self._unfinished or echo
        if not found and list(streams) == [(passage.unit, passage.echo)]:
            return None
        return [
            replace(passage.with_lines(lines), unit=unit, echo=is_echo)
            for (unit, is_echo), lines in streams.items()
        ]

    def _announced(self, envelope: envelopes.Envelope, unit: str | None) -> str:
        """The envelope's text, after a shell-style line where it names a new command."""
        if envelope.engine:
            self.engines[unit] = envelope.engine
        if envelope.command and self._commands.get(unit) != envelope.command:
            self._commands[unit] = envelope.command
            return f"$ terragrunt {envelope.command}\n{envelope.text}"
        return envelope.text

    def _name_units(self, found: list[envelopes.Envelope]) -> dict[str | None, str | None]:
        """Terragrunt names one unit by its absolute path during init, and otherwise later."""
        spellings = {envelope.unit for envelope in found if envelope.unit}
        self._relative |= {_tidy(name) for name in spellings if not _is_absolute(name)}
        names: dict[str | None, str | None] = {name: self._unit(name) for name in spellings}
        if len(set(names.values())) == 1 and any(e.engine and not e.unit for e in found):
            names = {name: None if _is_absolute(name or "") else names[name] for name in names}
        return names | {None: None}

    def _unit(self, spelling: str) -> str | None:
        name = _tidy(spelling)
        if _is_absolute(name):
            known = [unit for unit in self._relative if name.endswith("/" + unit)]
            return max(known, key=len, default=name)
        return name or None


def _tidy(path: str) -> str:
    path = path.replace("\\", "/").partition(".terragrunt-cache")[0].removeprefix("./").rstrip("/")
    return "" if path == "." else path


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:2] == ":"
