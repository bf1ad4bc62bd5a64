"""Which providers one run used, at which versions, and for which resource types."""

from functools import lru_cache
from typing import NamedTuple

from tfstats.common.addresses import implied_provider, resource_type, short_name
from tfstats.files.layout import Provenance
from tfstats.parsing.records import Deprecation, Inconsistency, Run

Blamed = tuple[tuple[str | None, str | None], ...]  # each resource type, and the provider's name
Versions = tuple[tuple[str, str], ...]


class ProviderFacts(NamedTuple):
    """What a run knows of one provider."""

    version: str | None = None
    source: str | None = None
    implied: bool = False  # the name is a bare `aws`, from a resource type or a sidecar


def providers_of(run: Run, provenance: Provenance) -> "Providers":
    blamed = [(resource_type(found.address or ""), found.provider) for found in run.inconsistencies]
    blamed += run.provider_of_type.items()
    return _shared(
        tuple(dict.fromkeys(blamed)),
        tuple(run.versions.items()),
        tuple(provenance.sidecar.provider_versions.items()),
        tuple(provenance.locked.items()),
    )


class Providers:
    """The providers of a run, or of any other that blames and installs the same."""

    def __init__(self, blamed: Blamed, log: Versions, sidecar: Versions, locked: Versions) -> None:
        self.named: dict[str, ProviderFacts] = {}  # by the log, the sidecar or the lock file
        self._by_type: dict[str, str] = {}
        self._blamed_by_prefix: dict[str, str] = {}
        # 0.12 says `aws` where a sidecar or lock file says `hashicorp/aws`.
        self._full_names = {short_name(name): name for name, _ in sidecar + locked if "/" in name}
        self._add_blamed(blamed)
        self._add_versions(dict(log), "log")
        self._add_versions(dict(sidecar), "sidecar")
        self._add_versions(dict(locked), "lock_file")

    def of_type(self, type_name: str | None) -> str | None:
        """A resource type's provider. If none that fits is named, the bare name that it implies."""
        if type_name is None:
            return None
        if type_name not in self._by_type:
            prefix = implied_provider(type_name)
            self._by_type[type_name] = (
                self._only_one_called(prefix)
                or self._blamed_by_prefix.get(prefix)
                or self._only_one_called(f"{prefix}-beta")
                or prefix
            )
        return self._by_type[type_name]

    def blamed_by(self, inconsistency: Inconsistency, type_name: str | None) -> str | None:
        """The provider that an inconsistency names, or else that of its resource type."""
        name = inconsistency.provider
        return self._full_names.get(name, name) if name else self.of_type(type_name)

    def behind(self, deprecation: Deprecation) -> str | None:
        """The provider that deprecates something. None for the language, or if it is not shown."""
        name = deprecation.provider
        if name and "/" in name:
            return self._name_in_use(name)
        return self.of_type(deprecation.resource_type or name)

    def _add_blamed(self, blamed: Blamed) -> None:
        for type_name, name in blamed:
            if not name:
                continue
            name = self._full_names.get(name, name)
            self.named[name] = ProviderFacts()
            if type_name:
                self._by_type.setdefault(type_name, name)
                self._blamed_by_prefix.setdefault(implied_provider(type_name), name)

    def _add_versions(self, versions: dict[str, str], source: str) -> None:
        """Add the providers that are new, and the versions that are missing."""
        # Full names first, so that a plugin's bare file name joins its namespace.
        for spelling in sorted(versions, key=lambda name: "/" not in name):
            name = self._name_in_use(self._full_names.get(spelling, spelling))
            if name not in self.named:
                implied = source == "sidecar" and "/" not in name
                self.named[name] = ProviderFacts(versions[spelling], source, implied)
            elif not self.named[name].version:
                self.named[name] = ProviderFacts(versions[spelling], source)

    def _name_in_use(self, name: str) -> str:
        """The name that this provider already goes by, with or without its namespace."""
        if name in self.named:
            return name
        if "/" not in name:
            return self._only_one_called(name) or name
        return short_name(name) if short_name(name) in self.named else name

    def _only_one_called(self, short: str) -> str | None:
        matches = [name for name in self.named if short_name(name) == short]
        return matches[0] if len(matches) == 1 else None


_shared = lru_cache(maxsize=1024)(Providers)  # a fleet has far fewer sets of versions than runs
