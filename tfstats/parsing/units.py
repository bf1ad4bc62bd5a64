"""Step 3: split interleaved output by Terragrunt unit, and set Terragrunt's echoes apart."""

import re
from collections import defaultdict
from dataclasses import replace

from tfstats.parsing import envelopes
from tfstats.parsing.decoding import strip_controls
from tfstats.parsing.passages import Clock, Passage

ECHO_OPENER = re.compile(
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
        self._echo: Stream | None = None

    @property
    def mid_echo(self) -> bool:
        return self._echo is not None

    def split(self, passage: Passage, clock: Clock) -> list[Passage]:
        opened = [(number, line, envelopes.open_line(line)) for number, line in passage.lines()]
        found = [(number, envelope) for number, _, envelope in opened if envelope]
        clock.add((n for n, _ in found), (envelope.time for _, envelope in found), trusted=True)
        units = self._name_units([envelope for _, envelope in found])
        streams: dict[Stream, list[tuple[int, str]]] = defaultdict(list)
        for number, text, envelope in opened:
            unit = passage.unit
            if envelope:
                self._echo = None
                unit = units[envelope.unit] or unit
                text = self._announced(envelope, unit)
            for line in strip_controls(text).split("\n") if envelope else [text]:
                if " in " in line and (opener := ECHO_OPENER.search(line)):
                    self._echo = (self._unit(opener[1]) or unit, True)
                    line = "╵"  # ends the message above, and is no opener on a second pass
                streams[self._echo or (unit, passage.echo)].append((number, line))
                if self._echo and _ECHO_END.match(line):
                    self._echo = None
        return [
            replace(passage.with_lines(lines), unit=unit, echo=echo)
            for (unit, echo), lines in streams.items()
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
