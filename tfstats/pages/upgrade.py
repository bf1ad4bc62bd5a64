"""An upgrade review's first screen, with its Markdown, its JSON and its gate."""

import json
from dataclasses import replace

from tfstats import templates
from tfstats.changelogs import usual_place
from tfstats.common.formats import VERDICT_NAMES
from tfstats.common.frames import records
from tfstats.pages.section import Section, screen
from tfstats.upgrade import verdict
from tfstats.upgrade.page import Upgrade

# The heading, the entries and the canaries say these findings already.
_TOLD = {
    "stopped",
    "replaces",
    "problems_rose",
    "errors_came",
    "not_through",
    "may_replace",
    "unexplained",
    "rivals",
    "still_failing",
}
# These change no next step, so they wait for the last fold.
_ASIDES = {"lockstep", "early_baseline", "one_offs", "guessed_workspaces", "undated"}
_FORECASTS = ("fix_first", "try_it")


def first_screen(upgrade: Upgrade) -> Section:
    """The top of an upgrade's page, in the words of `templates/words/upgrade.txt`."""
    review = upgrade.review
    notices, asides = _findings_to_say(upgrade)
    cures = review.release_notes.explode("may_fix").dropna(subset="may_fix")
    section = screen(
        "upgrade",
        upgrade.history,
        replace(upgrade.coverage, workspaces_guessed=False),  # the review has its own warning
        upgrade.issues,
        gates={review.verdict: ""},
        markdown="upgrade.md",
        report=upgrade,
        is_forecast=upgrade.headline in _FORECASTS,
        to_say=notices,
        asides=asides,
        entries=upgrade.to_do,
        cures=records(cures.drop_duplicates(["may_fix", "version"])),
        usual_changelog=usual_place(review.provider),
    )
    assert section.result
    first_step = _first_step(upgrade)
    as_json = json.dumps(upgrade.to_dict(), indent=2, allow_nan=False) + "\n"
    gap = upgrade.findings.notes.changelog_gap
    result = replace(
        section.result,
        said=f"{VERDICT_NAMES[review.verdict]}. {section.result.said} {first_step}".strip(),
        files=section.result.files | {"upgrade.json": as_json},
        remarks=[*section.result.remarks, *filter(None, [gap])],
    )
    return replace(section, result=result)


def _findings_to_say(upgrade: Upgrade) -> tuple[list[str], list[str]]:
    """The sentences for the first screen, and those for the last fold."""
    findings, subject = upgrade.findings, upgrade.subject
    found, told = findings.by_name(), set(_TOLD)
    if findings.proofs.problems_rose:
        told.add("failures_rose")
    if len(upgrade.canaries):
        told.add("untried_types")
    reasons, notes = verdict.decide(findings).reasons, verdict.names_in(findings.notes)
    is_green = upgrade.review.verdict in ("better", "no_worse")
    if upgrade.headline in _FORECASTS or (is_green and upgrade.review.effect.workspaces):
        reasons = []
    asides = _ASIDES if is_green else _ASIDES | {"set_aside"}

    def sentences(names: list[str]) -> list[str]:
        return [templates.words("verdict", name, found.get(name), subject) for name in names]

    untold = " ".join(sentences([name for name in reasons if name not in told]))
    noted = sentences([name for name in notes if name not in told | asides])
    return [*filter(None, [untold]), *noted], sentences([name for name in notes if name in asides])


def _first_step(upgrade: Upgrade) -> str:
    if upgrade.needs_joining:
        return templates.words("verdict", "confounded", upgrade.findings.gaps.confounded, None)
    if upgrade.to_do:
        return templates.words("upgrade_entries", "first_entry", upgrade.to_do[0])
    canaries = records(upgrade.canaries)
    return templates.words("upgrade_entries", "first_canary", canaries[0]) if canaries else ""
