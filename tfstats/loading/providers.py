"""Which providers one run used, at which versions, and for which resource types."""

from tfstats.addresses import implied_provider, resource_type, short_name
from tfstats.loading.provenance import Provenance
from tfstats.parsing.records import Complaint, Run


class RunProviders(dict[str | None, str | None]):
    """Maps a resource type to its provider, adding any provider that the log only implies."""

    def __init__(self, run: Run, provenance: Provenance) -> None:
        self[None] = None
        self.versions: dict[str, tuple[str | None, str | None]] = {}
        self.implied: set[str] = set()
        self._blamed: dict[str, str] = {}
        # 0.12 says `aws` where a sidecar or lock file says `hashicorp/aws`.
        outside = (*provenance.sidecar.provider_versions, *provenance.locked)
        self._full_names = {short_name(name): name for name in outside if "/" in name}
        for address, provider in {c.address: c.provider for c in run.complaints}.items():
            if provider:
                provider = self._full_names.get(provider, provider)
                self.versions[provider] = (None, None)
                if type_name := resource_type(address or ""):
                    self.setdefault(type_name, provider)
                    self._blamed.setdefault(implied_provider(type_name), provider)
        for versions, source in provenance.versions_of(run):
            # Full names first, so that a plugin's bare file name joins its namespace.
            for name in sorted(versions, key=lambda name: "/" not in name) if versions else ():
                self._add(self._full_names.get(name, name), versions[name], source)

    def blamed_by(self, complaint: Complaint, type_name: str | None) -> str | None:
        named = complaint.provider
        return self._full_names.get(named, named) if named else self[type_name]

    def _add(self, name: str, version: str, source: str) -> None:
        if name not in self.versions:
            if "/" in name:
                name = short_name(name) if short_name(name) in self.versions else name
            elif known := self._only(name):
                name = known
            elif source == "sidecar":
                self.implied.add(name)
        if not self.versions.get(name, (None,))[0]:
            self.versions[name] = (version, source)

    def __missing__(self, type_name: str) -> str:
        prefix = implied_provider(type_name)
        provider = (
            self._only(prefix) or self._blamed.get(prefix) or self._only(f"{prefix}-beta") or prefix
        )
        if provider not in self.versions:
            self.versions[provider] = (None, None)
            if "/" not in provider:
                self.implied.add(provider)
        self[type_name] = provider
        return provider

    def _only(self, name: str) -> str | None:
        matches = [known for known in self.versions if short_name(known) == name]
        return matches[0] if len(matches) == 1 else None
