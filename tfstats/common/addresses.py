"""The grammar of resource addresses, attribute paths and provider names."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

# Never from an escaped quote, or searching a long run of them would take quadratic time.
QUOTED = r'"(?<!\\")[^"\\\n]*+(?:\\.[^"\\\n]*+)*"'
KEY = rf'\[(?:{QUOTED}|[^\]"\n]{{0,200}}+|\\"[^\]\n]{{0,200}}+)\]'
# Loose on purpose: CI masks names with *** and people redact them with <this>.
_NAME = r"[\w*<>-]"
# The first branch, for an address with no quoted key, is much the quicker; and `a-z` than `\w`.
ADDRESS = (
    r"[a-z][a-z\w-]{0,200}+\."
    rf"(?:[a-z0-9_\w.*<>\[\]-]++(?<!\[)|[\w.*<>-]++(?:{KEY}[\w.*<>-]*+){{1,20}})"
)
# An argument as a configuration or a plugin SDK spells it: `ingress`, or `ingress.0.port`.
ARGUMENT = r"[a-z_][a-z\d_]*+"
ARGUMENT_PATH = rf"{ARGUMENT}(?:\.\w++)*"

_KEY = re.compile(KEY)
_MODULES = rf"(?:module\.{_NAME}++(?:{KEY})?\.){{0,50}}"
_RESOURCE = re.compile(rf"{_MODULES}(?:(?:data|ephemeral|action)\.)?{_NAME}++\.{_NAME}++(?:{KEY})?")
_MODULE_PATH = re.compile(f"^{_MODULES}")
_NO_RESOURCE = re.compile(r"(?:module|var|local|output|provider|check|meta)\.|data\.[^.]*$")
_WITH_HOST = re.compile(r"\.[\w:-]+/([\w-]+)/([\w-]+)")
_SOURCE = re.compile(r"(?:([\w-]+)/)?([\w-]+)$")
_CONFIGURATION = re.compile(r'provider\[\W*([^\s"\\\]]+)')


@lru_cache(maxsize=4096)
def resource_type(address: str) -> str | None:
    """The type in an address: `aws_instance` in `module.a.aws_instance.web[0]`."""
    if '"' in address:
        address = _KEY.sub("", address)
    steps = address.rsplit(".", 2)
    return steps[-2] if len(steps) > 1 else None


@lru_cache(maxsize=4096)
def module_of(address: str) -> str | None:
    """The module call in an address, without keys: `a.b` in `module.a[0].module.b.aws_eip.c`."""
    if not address.startswith("module."):
        return None
    steps = _KEY.sub("", address).split(".")
    names = []
    for word, name in zip(steps[::2], steps[1::2], strict=False):
        if word != "module":
            break
        names.append(name)
    return ".".join(names)


@lru_cache(maxsize=4096)
def typed_as(address: str) -> str:
    """A resource's type, or a data source's with `data.` before it."""
    is_data = _MODULE_PATH.sub("", address).startswith(("data.", "ephemeral."))
    return f"data.{resource_type(address)}" if is_data else str(resource_type(address))


def block_of(address: str) -> str:
    """The `type.name` in an address: `aws_instance.web` in `module.a.aws_instance.web[0]`."""
    return ".".join(_KEY.sub("", address).split(".")[-2:])


def is_resource(address: str) -> bool:
    """Whether a name is a resource's whole address, and not a module's, a variable's or such."""
    local = _MODULE_PATH.sub("", address)
    return bool(_RESOURCE.fullmatch(address)) and "." in local and not _NO_RESOURCE.match(local)


def split_path(fused: str) -> tuple[str, str | None]:
    """The address and the attribute path in a name like `aws_instance.web[0].tags["a"]`."""
    resource = _RESOURCE.match(fused)
    if not resource:
        return fused, None
    return resource[0], fused[resource.end() :].lstrip(".") or None


def attribute_of(path: str | None) -> str | None:
    """An attribute path without its indexes and keys."""
    if path and "[" in path:
        return _KEY.sub("", path).strip(".") or None
    return path


def without_indexes(argument_path: str) -> str:
    """`ingress.port` for `ingress.0.port`."""
    return re.sub(r"\.\d+\b", "", argument_path)


@lru_cache(maxsize=4096)
def from_011_address(address: str) -> str:
    """The address as later versions spell it: `a.b[0]` for 0.11's `a.b.0`."""
    stem, _, index = address.rpartition(".")
    return f"{stem}[{index}]" if index.isdigit() else address


@lru_cache(maxsize=4096)
def provider_name(spelling: str) -> str | None:
    """Any engine's spelling of a provider as `namespace/name`, or `name` with no namespace."""
    if configuration := _CONFIGURATION.search(spelling):
        spelling = configuration[1]
    spelling = spelling.strip("\\\"'`, ").lower()[:300]
    source = _WITH_HOST.search(spelling) or _SOURCE.search(spelling)
    if not source:
        return None
    return source[2] if source[1] in (None, "-") else f"{source[1]}/{source[2]}"


def short_name(provider: str) -> str:
    """A provider's name without its namespace."""
    return provider.rpartition("/")[2]


def implied_provider(type_name: str) -> str:
    """The provider name that the engine itself assumes for a resource type."""
    prefix = type_name.partition("_")[0]
    return "builtin/terraform" if prefix == "terraform" else prefix


def fits_any(name: str, globs: Iterable[str]) -> bool:
    """Whether a name fits one of the globs, or is one: a glob would read its brackets as a set."""
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)
