"""The release notes that may fix an incident, for `explain --changelog`."""

from dataclasses import replace

from tfstats.changelogs import Sources, read_changelogs
from tfstats.changelogs.matching import Changelog, may_fix
from tfstats.common.frames import records
from tfstats.common.versions import version_key
from tfstats.reports.explain.accounts import words
from tfstats.reports.explain.answer import ChangelogSearch, Incident


def with_fixes(incidents: list[Incident], sources: Sources) -> list[Incident]:
    """The incidents, each with its `changelog`."""
    providers = sorted({incident.provider for incident in incidents if incident.provider})
    changelogs = read_changelogs(sources, providers)
    searched: dict[tuple[str, str | None], ChangelogSearch] = {}
    found = []
    for incident in incidents:
        key = incident.problem_id, incident.provider_version
        if key not in searched:
            searched[key] = _search(changelogs.get(incident.provider or ""), incident)
        found.append(replace(incident, changelog=searched[key]))
    return found


def _search(changelog: Changelog | None, incident: Incident) -> ChangelogSearch:
    if incident.follows_module:
        return _not_searched(words("not_searched_for_module"))
    if changelog is None or not incident.resource_type:
        return _not_searched(words("nothing_to_search", incident))
    version = incident.provider_version
    first, last = changelog.versions[0], changelog.versions[-1]
    if version and version_key(last) <= version_key(version):
        return _not_searched(words("changelog_too_old", last, version))
    notes = changelog.between(version or "0.0.0", last)
    fixes = may_fix(notes, incident.resource_type, incident.key_attribute, incident.kind)
    return ChangelogSearch(
        may_fix=records(fixes[["version", "text", "url"]]),
        after=version,
        up_to=last,
        gap=changelog.gap(version, last) if version else words("searched_all", first),
    )


def _not_searched(why: str) -> ChangelogSearch:
    return ChangelogSearch(may_fix=[], after=None, up_to=None, gap=why)
