"""Read what `init` installed: the version of each provider, and the source of each module.

    Downloading git::https://ci:token@example.com/net.git?ref=v2.3.0 for net...
    - net in .terraform/modules/net/vpc

The source here is `git::https://example.com/net.git//vpc`, and the version is `v2.3.0`. A source
can hold a credential, so it is built anew from the parts that are known to be safe.
"""

import re
from functools import lru_cache
from urllib.parse import unquote

from tfstats.common.addresses import provider_name
from tfstats.common.safety import clean_url, without_tokens
from tfstats.common.versions import VERSION
from tfstats.parsing.records import Module, Modules

# Providers, as `version` and TF_LOG name them too

_PROVIDER_VERSION = re.compile(
    rf"([\w-]++/[\w-]++)/({VERSION})/[a-z]+_\w+"  # hashicorp/aws/5.1.0/linux_amd64
    rf"|terraform-provider-([a-z0-9-]++)_v({VERSION})"  # terraform-provider-aws_v5.1.0
    rf'|provider "([\w-]++)" \((?:[^)\s]++\) )?({VERSION})'  # provider "aws" (2.1.0)
    # provider.aws v2.1.0, or hashicorp/aws v5.1.0 with or without a host
    rf"|(?:provider\.|(?<=/)(?=[\w-]+/[\w-]+ )|(?<![\w./-])(?=[\w-]+/))"
    rf"([\w/-]++) (?:v|has )({VERSION})"
)


@lru_cache(maxsize=1024)
def provider_versions(lines: str) -> dict[str, str]:
    """The version of each provider named: within a line its first, and among lines its last."""
    versions: dict[str, str] = {}
    for line in lines.split("\n"):
        found: dict[str, str] = {}
        for match in _PROVIDER_VERSION.finditer(line):
            spelling, version = filter(None, match.groups())
            if name := provider_name(spelling):
                found.setdefault(name, version)
        versions |= found
    return versions


# Modules

_HIDDEN = "…"
_SOURCE = re.compile(
    r"""
    (?P<scheme> (?:[a-z\d]{1,9}::)? (?:[a-z\d+]{1,9}://)? )
    (?: [^?#]* @ )?                      # a login, whose password may hold an @ too
    (?P<host> [\w-]+\.[\w.-]+: | )       # without its colon, a host reads as a step of the path
    (?P<path> [^?#:@/]*+ / [^?#:@]*+ )
    (?P<query> [?#].* | )
    """,
    re.VERBOSE,
)
# `rev` is Mercurial's, `tag` an OCI registry's, and `version` that of Terragrunt's `tfr://`.
_REF = re.compile(rf"[?&](?:(?:ref|rev|tag)=(\w[\w./@+-]{{0,99}})|version=(v?{VERSION}))(?:&|$)")
_ARCHIVE_VERSION = re.compile(r"v?\d{1,9}\.\d{1,9}\.\d{1,14}(?=.{0,200}\.(?:zip|tgz|tar\.\w+)$)")
_DOWNLOADED = re.compile(r"\.terraform/modules/(?P<call>[^/]+)(?:/(?P<inner>.*))?")
_PLAIN_STEP = re.compile(r"[\w.~%+…-]{0,100}")


@lru_cache(maxsize=1024)
def read_source(spelling: str, registry_version: str | None = None) -> Module:
    """The module at a source address. Its source is None if no part of that is known to be safe."""
    parts = _SOURCE.fullmatch(spelling)
    if not parts:
        return Module(None, registry_version)
    path, version = parts["path"], registry_version or _ref(parts["query"])
    if not version and (in_name := _ARCHIVE_VERSION.search(path)):
        path, version = path.replace(in_name[0], _HIDDEN), in_name[0]
    source = parts["scheme"] + parts["host"] + _safe_path(path)
    return Module(source, version, from_registry=registry_version is not None)


def installed_in(directory: str, call: str, known: Modules) -> Module:
    """The module that a call finds in a directory: part of a download, or else a local one."""
    directory = directory.replace("\\", "/")
    if downloaded := _DOWNLOADED.search(directory):
        package = known.get(downloaded["call"], Module(None, None))  # or an earlier init got it
        return _part_of(package, downloaded["inner"])
    installed = known.get(call)
    if installed and installed.version:  # TF_DATA_DIR has moved the downloads
        return installed
    prefix = "" if directory.startswith((".", "/")) else "./"
    return Module(prefix + _safe_path(directory), None)


def _part_of(package: Module, inner: str | None) -> Module:
    """The module in a subdirectory of a package, whose version it shares."""
    # A registry may unpack into a directory that is named for the version.
    if package.from_registry or not package.source or not inner:
        return package
    scheme, separator, rest = package.source.rpartition("://")
    root = scheme + separator + rest.partition("//")[0]
    return package._replace(source=f"{root}//{_safe_path(inner)}")


def _ref(query: str) -> str | None:
    found = _REF.search(unquote(query))
    ref = found and (found[1] or found[2])
    return ref if ref and without_tokens(ref) == ref else None


def _safe_path(path: str) -> str:
    """The path, with `…` for each step that may be a token."""
    steps = [step if _PLAIN_STEP.fullmatch(step) else _HIDDEN for step in path.split("/")]
    return clean_url("/".join(steps))
