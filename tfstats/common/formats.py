"""Numbers and names as they read in a sentence."""

import math
from collections.abc import Iterable
from datetime import datetime

from tfstats.schema import ACTION

UNKNOWN = "unknown"
WHOLE = "(whole object)"
SIMULATED = (
    "This is the bundled sample: recorded logs on a made-up calendar. Its rates are simulated."
)
VERDICT_NAMES = {
    "worse": "Worse",
    "better": "Better",
    "no_worse": "No worse",
    "not_enough_evidence": "Not enough evidence",
}
KIND_NAMES = {
    "final_plan": "inconsistent final plan",
    "result_after_apply": "inconsistent result after apply",
    "invalid_plan": "invalid plan",
    "invalid_result": "invalid result object",
    "diff_mismatch": "diffs didn't match",
}
ENDINGS = {
    "same_commit": "a retry passed",
    "edit": "fixed by an edit",
    "upgrade": "fixed by an upgrade",
    "cleared": "a later apply passed",
    "open": "still failing",
}
STATUS_NAMES = {
    "destroyed": "left destroyed",
    "failing": "still failing",
    "new": "new",
    "returning": "back again",
    "ongoing": "ongoing",
}
ENGINE_NAMES = {"terraform": "Terraform", "opentofu": "OpenTofu"}


def subject_of(resource_type: str | None, attribute: str | None) -> str:
    """`aws_vpc.tags_all`, or the type alone where no attribute is at fault."""
    if not resource_type:
        return "unrecognised wording"
    if attribute in (None, ACTION, WHOLE):
        return resource_type
    return f"{resource_type}.{attribute}"


def summary_of(resource_type: str | None, attribute: str | None, kind: str) -> str:
    """`aws_vpc.tags_all: inconsistent final plan`."""
    return f"{subject_of(resource_type, attribute)}: {KIND_NAMES[kind]}"


def argument_of(resource_type: str | None, attribute: str | None) -> str:
    """`aws_eip.vpc`, or as much of that as a warning or an error gives."""
    return ".".join(filter(None, (resource_type, attribute))) or "something unnamed"


def count(number: float, noun: str) -> str:
    """`1 apply`, `2 applies`."""
    return f"{number:,.0f} {plural(noun, number)}"


def plural(noun: str, number: float) -> str:
    if number == 1:
        return noun
    return noun[:-1] + "ies" if noun.endswith(("ly", "ry")) else noun + "s"


def rounded(number: float) -> str:
    """`1,234.568`, or three digits of a number too small for that."""
    return f"{number:.3g}" if abs(number) < 0.1 else f"{round(number, 3):,}"


def percent(share: float | None) -> str:
    """`1.7%`, `13%`, and never 0% or 100% for a share that is neither."""
    if share is None or math.isnan(share):
        return "–"
    if 0 < share < 0.0005:
        return "<0.1%"
    return f"{share:.0%}" if share in (0, 1) or 0.0995 <= share < 0.995 else f"{share:.1%}"


def points(difference: float) -> str:
    """A difference between two rates, signed, in percentage points."""
    return f"{100 * difference:+.1f}".replace("-", "−")


def list_in_words(names: Iterable[object], most: int = 4) -> str:
    """`a, b, c and 40 more`."""
    items = [str(name) for name in names]
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def as_sentence(clause: str) -> str:
    return clause and f"{clause[:1].upper()}{clause[1:]}."


def or_unknown(value: object) -> str:
    """The text, or "unknown" where a log does not say."""
    return value if isinstance(value, str) else UNKNOWN


def day(moment: datetime) -> str:
    """`17 December 2026`."""
    return f"{moment.day} {moment:%B %Y}"


def days_between(first: datetime, last: datetime) -> str:
    """`14–20 December 2026`, or `30 March – 5 April 2026`."""
    if (first.year, first.month) == (last.year, last.month):
        return day(last) if first.day == last.day else f"{first.day}–{day(last)}"
    return f"{day(first).removesuffix(f' {last.year}')} – {day(last)}"


def duration(hours: float | None) -> str:
    if hours is None or math.isnan(hours):
        return "–"
    if hours < 1:
        return f"{hours * 60:.0f} min"
    return f"{hours:.{int(hours < 10)}f} h" if hours < 48 else f"{hours / 24:,.0f} days"
