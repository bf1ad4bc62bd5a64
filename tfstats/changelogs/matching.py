"""The notes that bear on a question: those between two versions, and the fixes for a problem."""

import re
from dataclasses import dataclass
from itertools import pairwise

import pandas as pd

from tfstats.common.frames import Record, records
from tfstats.common.versions import as_prefix, has_prefix, version_key
from tfstats.schema import ACTION


@dataclass(frozen=True, eq=False)
class Changelog:
    notes: pd.DataFrame  # with the package's `COLUMNS`
    versions: list[str]  # every release, oldest first, even those with no notes

    def between(self, old: str, new: str) -> pd.DataFrame:
        """The notes after the version `old`, up to and including the version or prefix `new`."""
        notes = self.notes[self.notes["version"].isin(self._releases(old, new))]
        # A release often repeats the notes of its pre-releases. The newest comes first, and stays.
        release = notes["version"].astype("str").str.replace(r"-.*", "", regex=True)
        repeated = notes.assign(version=release).duplicated(["version", "resource_type", "text"])
        is_early = release != notes["version"].astype("str")
        return notes[~(repeated & is_early)].reset_index(drop=True)

    def gap(self, old: str, new: str) -> str | None:
        """A sentence on the first releases that `between` would miss, or None."""
        old, new = as_prefix(old), as_prefix(new)
        first, last = self.versions[0], self.versions[-1]
        releases = [name for name in self._releases(old, new) if "-" not in name or name == new]
        if version_key(first) > version_key(old) and not _follows(old, first):
            return (
                f"The changelog begins at {first}, so any releases between {old} and {first} are "
                "missing: add the file that holds them, as some providers keep one for each major "
                "version."
            )
        if not any(has_prefix(version, new) for version in releases):
            if version_key(last) < version_key(new):
                return f"The changelog stops at {last}, before {new}: give a newer copy."
            return f"The changelog has no release {new} after {old}."
        listed = {version_key(version) for version in self.versions}
        for before, after in pairwise([old, *releases]):
            # No number says that a series has ended, so trust only a changelog that has its end.
            next_major = (_numbers(before)[0] + 1, 0, 0)
            begins_series = _numbers(after) == next_major and version_key(before) in listed
            if not (begins_series or _follows(before, after)):
                return (
                    f"The changelog has nothing between {before} and {after}, so the notes of any "
                    "releases between them are missing."
                )
        return None

    def _releases(self, old: str, new: str) -> list[str]:
        after, new = version_key(as_prefix(old)), as_prefix(new)
        return [
            version
            for version in self.versions
            if version_key(version) > after
            and (version_key(version) <= version_key(new) or has_prefix(version, new))
        ]


def _follows(before: str, after: str) -> bool:
    """Whether `after` is the next patch or minor version, or the release of a pre-release."""
    major, minor, patch = _numbers(before)
    return _numbers(after) in [
        (major, minor, patch),
        (major, minor, patch + 1),
        (major, minor + 1, 0),
    ]


def _numbers(version: str) -> tuple[int, ...]:
    return version_key(version)[0][:3]


# How notes name each kind of error.
_ERROR_NAMES = {
    "final_plan": r"inconsistent (?:final )?plan|invalid new value",
    "result_after_apply": r"inconsistent (?:result|(?:\w+ )?after apply)|but now absent"
    r"|unexpected new value",
    "invalid_plan": r"invalid plan|planned an invalid value",
    "invalid_result": r"invalid result|unknown values? after apply",
    "diff_mismatch": r"diffs (?:didn.t|did not|don.t) match",
}
# An attribute that the provider makes from another, as `tags_all` is made from `tags`.
_MERGED = re.compile(r"\b(?:effective_|terraform_)(?=labels|annotations)|_all\b")
_REPLACEMENT = re.compile(r"(?i)replace|re-?creat|force.?new|planned action")


def may_fix(
    notes: pd.DataFrame, resource_type: str | None, attribute: str | None, kind: str
) -> pd.DataFrame:
    """The fix notes that may cure a problem, best match first, and then the earliest release."""
    on_type = (notes["resource_type"] == resource_type) & ~notes["data_source"]
    fixes = notes[(notes["kind"] == "fix") & (on_type | notes["provider_wide"])]
    scored = fixes.assign(score=[_score(note, attribute, kind) for note in records(fixes)])
    matches = scored[scored["score"] > 0].sort_values(
        ["score", "provider_wide", "version"], ascending=[False, True, True]
    )
    return matches.drop(columns="score").reset_index(drop=True)


def _score(note: Record, attribute: str | None, kind: str) -> int:
    """3 for a note that names the attribute and the error, 2 the attribute, 1 the error, or 0."""
    names_error = bool(re.search(_ERROR_NAMES[kind], note["text"], re.IGNORECASE))
    names = {attribute, _MERGED.sub("", attribute)} if attribute and attribute != ACTION else ()
    if any(_names_attribute(note, name) for name in names):
        return 3 if names_error else 2
    if not names_error or note["provider_wide"]:
        return 0
    # Any attribute can change the planned action, by forcing a replacement.
    changes_action = attribute == ACTION and _REPLACEMENT.search(note["text"])
    return 1 if changes_action or not note["attributes"] else 0


def _names_attribute(note: Record, attribute: str) -> bool:
    """Whether a note names the attribute, a block around it, or something within it."""
    steps = attribute.split(".")
    # Notes often leave out the outer blocks, so a path may start at any step.
    tails = [".".join(steps[start:]) + "." for start in range(len(steps))]
    paths = [path + "." for path in note["attributes"]]
    if any(tail.startswith(path) or path.startswith(tail) for tail in tails for path in paths):
        return True
    in_words = rf"\b{re.escape(steps[-1])} (?:argument|attribute|block|field|property)"
    return bool(re.search(in_words, note["text"]))
