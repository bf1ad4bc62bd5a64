"""The one choice of what to do about a failure, for every page and for `explain`."""

from dataclasses import dataclass
from functools import partial

from tfstats import templates
from tfstats.analysis.known_issues import Match
from tfstats.analysis.onset_weighing import Change, Finding
from tfstats.common.causes import CATEGORIES, CAUSES

_words = partial(templates.words, "remedies")


@dataclass(frozen=True)
class Fault:
    """What is known of why some runs failed."""

    reason: str = "inconsistency"  # or another of the timeline's `REASONS`
    category: str = "inconsistency"
    cause: str | None = None
    match: Match | None = None
    found: Finding | None = None

    @property
    def changes(self) -> tuple[Change, ...]:
        """Where its rate is known to have changed."""
        return self.found.changes if self.found and self.found.name == "found" else ()

    @property
    def known(self) -> Match | None:
        """Its known issue. A provider's public bug, and its fix, would point away from a module."""
        follows_module = any(change.kind == "module" for change in self.changes)
        return None if self.match and self.match.issue.public and follows_module else self.match

    @property
    def is_providers(self) -> bool:
        """Whether it is a fault in a provider, so that another release may not have it."""
        return self.reason in ("inconsistency", "provider_bug") or self.category == "crash"


def remedy(fault: Fault) -> str:
    """The next step. A known fix comes first, then what it began with, and last its wording."""
    known, changes = fault.known, fault.changes
    if known and known.issue.fixed_in and not known.regression:
        return _words("take_the_fix", known.issue)
    if changes and fault.is_providers:
        if changes[-1].verb == "stopped" and changes[-1].kind != "date":
            return _words("move_on", changes[-1])
        if changes[0].verb in ("began", "rose"):
            return _words(f"began_with_{changes[0].kind}", changes[0])
    if fault.cause:
        return CAUSES[fault.cause].remedy
    if fault.reason == "function_result":
        return CAUSES["changed_file"].remedy
    if fault.is_providers and fault.category != "crash":
        return _words("report_it")
    return CATEGORIES[fault.category].remedy
