"""Which of the things that moved in a run can explain an error or a change in it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tfstats.common.addresses import implied_provider, module_of, short_name
from tfstats.upgrade.plans import Change, Error
from tfstats.upgrade.subject import ENGINE, Subject, holds, kind_of

_MODULE_FILE = re.compile(r"\.terraform[/\\]modules[/\\]([^/\\]+)")


@dataclass(frozen=True)
class Harm:
    run_id: str
    about: Change | Error


@dataclass(frozen=True)
class Blame:
    """One subject's part in a harm."""

    is_suspect: bool
    rivals: tuple[str, ...]  # the other upgrades that explain it as well
    is_foreign: bool  # it is on a resource of another provider's

    @classmethod
    def of(cls, subject: Subject, about: Change | Error, suspects: frozenset[str]) -> "Blame":
        family = _family(subject.name)
        return cls(
            is_suspect=subject.name in suspects,
            rivals=tuple(sorted(name for name in suspects if _family(name) != family)),
            is_foreign=subject.kind == "provider" and _family_in(about) not in ("", family),
        )

    def clears(self, subject: Subject) -> bool:
        """The engine and a module can make any provider's resource fail, so are never cleared."""
        return subject.kind == "provider" and not self.is_suspect


def suspects_of(harms: Sequence[Harm], moved: Mapping[str, frozenset[str]]) -> list[frozenset[str]]:
    """For each harm, the upgrades that may have caused it, of those that `moved` in its run."""
    owners = [owners_of(harm.about, moved[harm.run_id]) for harm in harms]
    in_run: dict[str, frozenset[str]] = defaultdict(frozenset)
    for harm, names in zip(harms, owners, strict=True):
        in_run[harm.run_id] |= names

    # What has no owner that moved follows from the rest of its run, or else from anything.
    possible = [
        names or in_run[harm.run_id] or moved[harm.run_id]
        for harm, names in zip(harms, owners, strict=True)
    ]

    # Like harms have one explanation, so only an upgrade that all of them had can be it.
    shared: dict[object, frozenset[str]] = {}
    for harm, names in zip(harms, possible, strict=True):
        likeness = _likeness(harm.about)
        shared[likeness] = shared.get(likeness, names) & names
    return [
        shared[_likeness(harm.about)] or names for harm, names in zip(harms, possible, strict=True)
    ]


def owners_of(about: Change | Error, moved: frozenset[str]) -> frozenset[str]:
    """Those of the things that moved which have a hand in the resource of an error or a change."""
    call = _module_call(about)
    owners = {name for name in moved if holds(name, call)}
    is_edit = isinstance(about, Change) and (about.reason == "removed" or about.action == "create")
    if owners and is_edit:  # the configuration has changed, and there it is the module's
        return frozenset(owners)
    owners |= {name for name in moved if _family(name) == _family_in(about)}
    # It is the engine that finds an inconsistency, and its checks change too.
    if isinstance(about, Error) and about.kind == "inconsistency":
        owners |= moved & {ENGINE}
    return frozenset(owners)


def _likeness(about: Change | Error) -> tuple[object, ...]:
    owner = about.resource_type or about.provider
    if isinstance(about, Error):
        return owner, about.summary, about.attribute
    return owner or about.address, about.action, about.attributes


def _module_call(about: Change | Error) -> str:
    call = module_of(about.address or "")
    in_file = _MODULE_FILE.match(about.config_file or "") if isinstance(about, Error) else None
    return call or (in_file[1] if in_file else "")


def _family(name: str) -> str:
    """The prefix of a provider's types, which `google` and `google-beta` share."""
    return short_name(name).removesuffix("-beta") if kind_of(name) == "provider" else name


def _family_in(about: Change | Error) -> str:
    """The family of the provider whose resource it is about, or else that it names."""
    return implied_provider(about.resource_type or "") or _family(about.provider or "")
