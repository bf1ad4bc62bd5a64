"""Open structured lines: Terragrunt's formats, logfmt, and every kind of JSON.

    09:14:07.123 STDOUT [vpc] tofu: Apply cancelled.
    time=2026-03-02T09:14:07Z level=info msg="Apply cancelled."
    {"log": "Apply cancelled.", "time": "2026-03-02T09:14:07Z"}

The text of each is `Apply cancelled.` The engine's own `-json` becomes console text too, so that
one reader serves both.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from tfstats.common.addresses import QUOTED
from tfstats.common.versions import VERSION
from tfstats.parsing.text import UNSHOWN, Passage

_NO_DATE = "pretty"  # Terragrunt's default format has a clock and no date


class StructuredLine(NamedTuple):
    """A line's own text, and what its wrapper says about it."""

    text: str
    time: str = ""
    unit: str | None = None
    command: str | None = None
    engine: str | None = None

    @property
    def from_terragrunt(self) -> bool:
        return bool(self.unit or self.engine or self.command or self.time == _NO_DATE)


_CLOCK = r"\d\d:\d\d:\d\d\.\d{3} "
# The engine, or a script that stands in for it. A resource has an underscore in its type.
_BINARY = r"(?:(?:terraform|tofu)(?!_)[\w.-]*|[a-z][a-z\d-]*+\.(?:sh|bash|py|cmd|ps1))"
_LEVELS = r"(?:STDOUT|STDERR|INFO|WARN|ERROR|DEBUG|TRACE)"
_PRETTY = (
    rf"(?:{_CLOCK}{_LEVELS}\b|{_LEVELS}(?= ++(?:\[[^\]\n]++\] )?{_BINARY}:))"
    rf" *+(?:\[(?P<unit>[^\]\n]++)\] ?)?(?:(?P<binary>{_BINARY}): ?)?"
    r"|\[(?P<module>\.{0,2}/[^\]\s]++)\] "  # --terragrunt-include-module-prefix
)
_LOGFMT = r'(?:\w{1,9}=(?:"[^"\n]{0,40}"|\S{1,40}) )?level=\w'
_JSON = r'\{ ?"| ++\{"(?:@level|time|level|log|executedCommandArgs)"'
ANY_LINE = re.compile(rf"\n(?:{_JSON}| *+(?=[\w\[])(?:{_LOGFMT}|{_PRETTY}))")

_JSON_LINE = re.compile(_JSON)
_PRETTY_LINE = re.compile(_PRETTY)
_LOGFMT_LINE = re.compile(_LOGFMT)
_FIELD = re.compile(rf"(?<!\S)([\w-]++)=({QUOTED}|\S*)")
_QUOTED_MESSAGE = re.compile(rf"({QUOTED})((?: +[\w-]+=.*)?)\s*")
_MESSAGE_KEYS = ("msg", "message", "log", "textPayload", "line")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)")
_ESCAPED_LETTERS = {"n": "\n", "t": "\t", "r": ""}


def open_line(line: str) -> StructuredLine | None:
    """The parts of a structured line, or None for any other line."""
    if _JSON_LINE.match(line):
        return _open_json(line)
    line = line.lstrip(" ")
    if pretty := _PRETTY_LINE.match(line):
        unit = pretty["unit"] or pretty["module"]
        return StructuredLine(
            line[pretty.end() :], _NO_DATE, unit, engine=_engine(pretty["binary"])
        )
    return _open_logfmt(line) if _LOGFMT_LINE.match(line) else None


def _open_logfmt(line: str) -> StructuredLine:
    head, _, text = line.partition(" msg=")
    fields = dict(_FIELD.findall(head))
    binary = fields.get("tf-path") or fields.get("binary")
    # Terragrunt leaves the engine's lines unquoted, so a quote there is the engine's own.
    if not binary and (quoted := _QUOTED_MESSAGE.fullmatch(text)):
        text = unescape(quoted[1][1:-1])
        fields |= dict(_FIELD.findall(quoted[2]))
    unit = fields.get("prefix", "").strip('"[] ') or None
    return StructuredLine(text, fields.get("time", ""), unit, engine=_engine(binary))


def _open_json(line: str) -> StructuredLine | None:
    try:
        record = json.loads(line.rstrip(",] "), strict=False)  # it may be an item of an array
    except (ValueError, RecursionError):
        return None
    if "@message" in record:
        return StructuredLine(_console_text(record), str(record.get("@timestamp", "")))
    text = next((record[key] for key in _MESSAGE_KEYS if isinstance(record.get(key), str)), None)
    if text is None:
        return None
    unit = record.get("working-dir") or record.get("prefix")
    arguments = record.get("tf-command-args") or record.get("executedCommandArgs")
    return StructuredLine(
        text.removesuffix("\n"),
        str(record.get("time") or record.get("timestamp") or record.get("@timestamp") or ""),
        unit if isinstance(unit, str) else None,
        str(arguments[0]) if arguments and isinstance(arguments, list) else None,
        _engine(str(record.get("tf-path"))),
    )


def _console_text(record: dict[str, Any]) -> str:
    """A `-json` or TF_LOG=JSON record as the console would show it."""
    message, diagnostic = str(record["@message"]), record.get("diagnostic")
    is_for_console = str(record.get("@module")).endswith(".ui") or "type" in record or diagnostic
    if not is_for_console:
        level = str(record.get("@level")).upper()
        module = record.get("@module")
        plugin = record.get("path") or record.get("plugin") or ""
        return f"[{level}] {module}: {message} {plugin}" if module else f"[{level}] {message}"
    if not isinstance(diagnostic, dict):
        # OpenTofu's init wraps whole paragraphs of the console, blank lines and errors included.
        message = message.lstrip("\n")
        if record.get("type") == "planned_change":
            return _planned_change(message, record.get("change"))
        if record.get("type") == "outputs" and (changed := _changed_outputs(record.get("outputs"))):
            return changed
        return message if record.get("@level") == "error" else message.partition("\n")[0]
    severity = str(diagnostic.get("severity")).capitalize()
    if severity not in ("Error", "Warning"):
        return ""
    about = f"  with {diagnostic['address']},\n" if diagnostic.get("address") else ""
    about += _source_lines(diagnostic)
    detail = diagnostic.get("detail", "")
    if origin := diagnostic.get("deprecation_origin_description"):
        detail = f"{detail}\n\nThe deprecation originates from {origin}"
    return f"╷\n{severity}: {diagnostic.get('summary')}\n\n{about}{detail}\n╵"


def _planned_change(message: str, change: object) -> str:
    if reason := _member(change, "reason"):
        message += f" ({reason})"
    if moved_from := _member(change, "previous_resource", "addr"):
        message += f" (moved from {moved_from})"
    return message


def _changed_outputs(outputs: object) -> str:
    """The outputs that a plan changes, with none of their values. An apply's have no action."""
    lines = ""
    for name in outputs if isinstance(outputs, dict) else ():
        action = _member(outputs, name, "action")
        if action not in (None, "noop"):
            lines += f"\n  {'-' if action == 'delete' else '~'} {json.dumps(name)} = {UNSHOWN}"
    return lines and f"Changes to Outputs:{lines}"


def _source_lines(diagnostic: dict[str, Any]) -> str:
    """The lines in which the console locates a diagnostic and quotes the configuration."""
    file = _member(diagnostic, "range", "filename")
    code = _member(diagnostic, "snippet", "code")
    if not (file or code):
        return ""
    line = _member(diagnostic, "range", "start", "line") or 1
    context = _member(diagnostic, "snippet", "context")
    place = f"  on {file or '<unknown>'} line {line}" + (f", in {context}" if context else "")
    first_line = str(code or "").partition("\n")[0]
    return f"{place}:\n   {line}: {first_line}\n\n"


def _member(record: object, *keys: str) -> object:
    """The value under these keys in turn, or None if the record has another shape."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def unescape(text: str) -> str:
    """The text with one level of backslash escapes undone."""
    return _ESCAPE.sub(_unescaped, text)


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED_LETTERS.get(code, code)


def _engine(binary: str | None) -> str | None:
    if binary and "tofu" in binary:
        return "opentofu"
    return "terraform" if binary and "terraform" in binary else None


# The engine's -json, where it is indented, or printed beside the console

Line = tuple[int, str]  # its number, and its text

# A record's members, as jq and editors indent them. The brackets around them can stay behind.
_INDENTED = re.compile(r'\n([ \t]++)"@\w++": .*+(?:\n\1.*+)*')
_NEXT_IN_ARRAY = re.compile(r'(?:(?<=\n)\[|(?<=\}),) ?(?=\{"@)')

_TOFU_BANNER = re.compile(rf"OpenTofu {VERSION}")
_ENDING = re.compile(r"Plan: \d|No changes\.|(?:Apply|Destroy) complete! |Error: ")
_EMPTY_PLAN = re.compile(r"No changes\..*|Plan: 0 to add, 0 to change, 0 to destroy\.")
_JSON_FLAG = re.compile(r"tofu .{0,200}?(?:plan|apply|destroy)\b.{0,300}? -json(?![\w-])")


def one_per_line(passage: Passage) -> Passage | None:
    """The passage with indented records and arrays of them undone, or None if it has neither."""
    if '"@message"' not in passage.text:
        return None
    text = _INDENTED.sub(_on_first_line, passage.text)
    if _NEXT_IN_ARRAY.search(text):
        return passage.with_lines(
            (number, _NEXT_IN_ARRAY.sub("\n", f"\n{line}").lstrip("\n"))
            for number, line in passage.with_text(text).lines()
        )
    return passage.with_text(text) if text != passage.text else None


def _on_first_line(members: re.Match[str]) -> str:
    """The whole record on one line, and blank lines so that those below keep their numbers."""
    if '"@message"' not in members[0]:
        return members[0]
    lines = members[0][1:].split("\n")
    return "\n{" + "".join(map(str.strip, lines)) + "}" + "\n" * (len(lines) - 1)


def without_console_copies(passage: Passage) -> Passage:
    """The passage less the records of each run that OpenTofu's `-json-into` printed a second time.

    Such a run ends with the same words as one on the console. Its banner stays, for the version.
    """
    if '"tofu.ui"' not in passage.text or _JSON_FLAG.search(passage.text):
        return passage
    lines = list(passage.lines())
    on_console = Counter(_endings(line for _, line in lines))
    copies: set[Line] = set()
    banners: dict[Line, str] = {}
    for banner, records in _runs_in_json(lines) if on_console else ():
        endings = _endings(records.values())
        if endings and on_console[endings[-1]] > 0:
            on_console.subtract(endings)
            copies.update(records)
            banners |= banner
    if not copies:
        return passage
    kept = (line for line in lines if line not in copies)
    return passage.with_lines((line[0], banners.get(line, line[1])) for line in kept)


def _runs_in_json(lines: list[Line]) -> list[tuple[dict[Line, str], dict[Line, str]]]:
    """Each of OpenTofu's banners as the console words it, and the messages of the records below."""
    runs: list[tuple[dict[Line, str], dict[Line, str]]] = [({}, {})]
    for number, line in lines:
        if '"tofu.ui"' not in line or not (record := open_line(line)):
            continue
        message = record.text.removeprefix("╷\n").partition("\n")[0]
        if _TOFU_BANNER.fullmatch(message):
            runs.append(({(number, line): message.replace(" ", " v")}, {}))
        else:
            runs[-1][1][number, line] = message
    return runs


def _endings(lines: Iterable[str]) -> list[str]:
    """The lines that can end a run, with one wording for a plan that changes nothing."""
    return [_EMPTY_PLAN.sub("No changes.", line.strip()) for line in lines if _ENDING.match(line)]
