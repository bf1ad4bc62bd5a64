"""Read an error that is no inconsistency: what it is about, and its kind and category.

Error: Unsupported argument                            the heading
  with aws_eip.nat,                                    the instance, from 0.15
  on main.tf line 5, in resource "aws_eip" "nat":      the block
   5:   vpc = true                                     the source line
An argument named "vpc" is not expected here.          the detail
"""

import re
from functools import lru_cache
from typing import NamedTuple

from tfstats.common.addresses import (
    ADDRESS,
    ARGUMENT,
    ARGUMENT_PATH,
    is_resource,
    provider_name,
    resource_type,
    split_path,
    without_indexes,
)
from tfstats.parsing import events
from tfstats.parsing.inconsistency import flatten
from tfstats.parsing.records import OtherError

_MAX_DETAIL = 2000

LOCATED = re.compile(r"\n[ \t]*+(?:with \S+,|on \S.{0,300}? line \d)")
# A run's page in HCP Terraform leaves out the comma, and the number before the source line.
WITH = re.compile(rf"\n[ \t]*+with ({ADDRESS}|provider\[[^\s,]++){events.ASIDE}(?:,|\s++on )")
# Only a file of the configuration, since a detail's own words may begin a line in the same way.
_PLACE = re.compile(r"\n[ \t]*+on (\S.{0,300}?\.(?:tf|tofu|tfvars|hcl|json)) line (\d{1,9})\b")
_BLOCK = re.compile(r' line \d+, in (resource|data|ephemeral) "([\w-]+)" "([\w-]+)"')
_SOURCE_ARGUMENT = re.compile(rf"\n[ \t]*+\d+: ++({ARGUMENT}) *+(?:=|\{{)")
_NOT_DETAIL = re.compile(r"\n[ \t]*+(?:with \S+,|on .+? line \d|\d+: |[├│]).*+")
# How the engine names the resource when a provider returns an object or identity that is amiss.
_PROVIDER_SUBJECT = re.compile(
    r'(?:(?:value|values|object|identity) (?:after apply )?for |write-only attribute ")'
    rf"({ADDRESS})"
)
_NAMED_PROVIDER = re.compile(
    r'with (provider\[[^\s,]++)|, in provider "([\w-]++)"|terraform-provider-([a-z\d-]++)'
    r"|versions for provider\s++([\w./-]++)"
)

# What the plugin SDK says after an argument's name.
_SDK_COMPLAINT = (
    r"conflicts with |required field is not set|invalid or unknown key|this field cannot be set"
    r"|(?:only one|one|all) of `|\[REMOVED\]"
)
# The headings, or their words, with which engines and providers refuse a configuration.
_REFUSALS = re.compile(
    r"(?:Unsupported|Missing required|Extraneous|Duplicate|Insufficient|Too many|Incorrect"
    r"|Inconsistent|Conflicting|Unexpected|Missing|Invalid) (?:\w+ ){0,3}?"
    r"(?i:argument|attribute|block|label|configuration|variable|type|reference|expression|index"
    r"|operand|function|template|list item|character|ephemeral resource|data source)s?\b"
    r"|Reference to un|No value for required variable|Value for unconfigurable|Cycle: "
    r"|Computed attributes? cannot be set|Argument or block definition|Unclosed configuration"
    r"|Call to unknown function|Not enough list items|Invalid or unknown key|expected \S+ to "
    rf"|.{{0,200}}?(?:attribute is read-only|: (?:{_SDK_COMPLAINT}))"
)
# These sound alike, but are about credentials or about the provider's own conduct.
_NO_REFUSALS = re.compile(r"Invalid provider configuration|.*(?i:identity)")
# These point at an argument, though the configuration was accepted.
FAILED_CHECK = re.compile(r".*(?:condition|assertion) failed")
_STATE_LOCK = re.compile(r"Error (?:acquiring the state lock|locking (?:\w+ )?state)")
_STALE_PLAN = re.compile(r"Saved plan (?:is stale|does not match the given state)")
_STATE_UNSAVED = re.compile(r"Failed to (?:save|persist) state")
_REFUSED_NAME = re.compile(
    r"(?:An argument named|Blocks of type|The argument|At least \d+|No more than \d+) "
    rf'"({ARGUMENT_PATH})"|^expected "?({ARGUMENT_PATH})"? to '
    rf'|"({ARGUMENT_PATH})"(?: attribute|: (?:{_SDK_COMPLAINT}))'
)


def read_error(heading: str, block: str, line: int, *, applying: bool) -> OtherError:
    """The error with this heading. `block` is the text below it."""
    detail = detail_of(block)
    error = OtherError(heading, None, line, detail)
    error.config_file, error.config_line = place_in_configuration(block)
    _add_resource(error, block)
    if named := _NAMED_PROVIDER.search(heading + block[:_MAX_DETAIL]):
        error.provider = provider_name(named[named.lastindex or 0])
    argument = _SOURCE_ARGUMENT.search(block)
    if "function returned an inconsistent result" in detail:
        error.kind = "function_result"
    elif _is_refusal(heading, at_argument=bool(argument) and not applying):
        error.kind = "rejected"
    if error.kind != "other":
        in_source = argument[1] if argument and error.resource_type else None
        error.attribute = _refused_name(heading, detail) or in_source
    error.category = _category(error)
    return error


def error_about(address: str, heading: str, line: int) -> OtherError:
    """The error of a line that gives only an address and a heading, as TF_LOG and 0.11 do."""
    error = read_error(heading, "", line, applying=False)
    if is_resource(address):
        error.address, error.resource_type = address, resource_type(address)
        error.category = _category(error)
    return error


def place_in_configuration(block: str) -> tuple[str, int] | tuple[None, None]:
    """The file and the line that the text below a heading points at."""
    place = _PLACE.search(block)
    return (place[1], int(place[2])) if place else (None, None)


def detail_of(block: str) -> str:
    """The text below a heading as one line, less the lines that locate it and quote the source."""
    return flatten(_NOT_DETAIL.sub("", block[: 2 * _MAX_DETAIL]))[:_MAX_DETAIL]


def resource_block(block: str) -> str | None:
    """The `type.name` of the managed resource whose source an error quotes."""
    found = _BLOCK.search(block)
    return f"{found[2]}.{found[3]}" if found and found[1] == "resource" else None


def _add_resource(error: OtherError, block: str) -> None:
    if (named := WITH.search(block)) and not named[1].startswith("provider["):
        error.address = named[1]
    elif "rovider" in error.detail and (named := _PROVIDER_SUBJECT.search(error.detail)):
        address, path = split_path(named[1].rstrip("."))
        if is_resource(address):
            error.address = address
            error.attribute = path and re.split(r"\W", path)[0]
    if error.address and is_resource(error.address):
        error.resource_type = resource_type(error.address)
    elif source := _BLOCK.search(block):
        error.resource_type = source[2]


def _is_refusal(heading: str, *, at_argument: bool) -> bool:
    """Whether the heading is a known refusal, or the error points at one argument of a plan."""
    if _NO_REFUSALS.match(heading) and not at_argument:
        return False
    return bool(_REFUSALS.match(heading)) or (at_argument and not FAILED_CHECK.match(heading))


def _category(error: OtherError) -> str:
    """The category that the engine's own heading settles, or else that the error's words show."""
    heading = error.summary
    # A failed write of the state needs a person, whatever it failed on: a retry would lose work.
    if error.kind == "function_result" or _STATE_UNSAVED.match(heading):
        return "other"
    if _STALE_PLAN.match(heading):
        return "stale_plan"
    # The details of these quote the user's names and messages, which may hold any word.
    if _is_refusal(heading, at_argument=False) or FAILED_CHECK.match(heading):
        return "configuration"
    by_words = _category_by_words(heading) or _category_by_words(error.detail)
    if _STATE_LOCK.match(heading) and not (error.address or error.resource_type):
        return by_words if by_words in ("credentials", "permission") else "lock"
    if by_words:
        return by_words
    words = _OBJECT_NAME.sub(":", f"{heading[:_MAX_DETAIL]} {error.detail}")
    return "configuration" if error.kind == "rejected" or _REFUSED_VALUE.match(words) else "other"


def _refused_name(heading: str, detail: str) -> str | None:
    """The argument or block that the error's own words name, without its indexes."""
    found = _REFUSED_NAME.search(heading) or _REFUSED_NAME.search(detail)
    return found and without_indexes(found[found.lastindex or 0])


# Categories, which tell whether a retry may pass


class Category(NamedTuple):
    """The words that put an error in a category. The pattern meets text in lower case."""

    name: str
    pattern: str
    example: str


def _status(codes: str) -> str:
    """A pattern for an HTTP status that is marked as one, and so is no port, count or id."""
    return rf"(?:status|code|error|http|response)\W{{0,3}}(?:{codes})(?![\w-]|\.\d)"


# The first that fits is taken. So a 403 for too many calls is throttling, a 403 for an expired
# token is about credentials, and a wait that timed out is judged by its last error.
CATEGORIES = (
    Category(
        "crash",
        r"plugin did not respond|plugin crashed|^panic|unrecognized remote plugin"
        r"|desc = (?:transport is closing|error reading from server: eof)|connection is shut down",
        "Plugin did not respond",
    ),
    Category(
        "throttling",
        r"throttl(?:ed|ingexception|ing:)|too ?many ?requests|rate ?(?:limit ?)?exceeded"
        r"|priorrequestnotcomplete"
        r"|requestlimitexceeded|rate.limited|(?:exceeded|hit|reached) [\w ]{0,30}rate limit"
        rf"|slowdown:|quota exceeded .{{0,200}} per (?:second|minute)|{_status('429')}",
        "api error ThrottlingException: Rate exceeded",
    ),
    Category(
        "quota",  # it comes with the status of a refusal, and no retry empties it
        r"quota[\w' ]{0,60}(?:exceeded|reached)|exceed\w* [\w ]{0,60}quota|has quota of"
        r"|(?:no|additional) quota|limit(?:exceeded|reached)|max(?:imum )?number ?of"
        r"|insufficient[\w ]{0,30}(?:capacity|quota)|capacity (?:restriction|issue)|skunotavailable"
        r"|allocation ?failed|resource_pool_exhausted|not have enough resources",
        "googleapi: Error 403: Quota 'CPUS' exceeded",
    ),
    Category(
        "credentials",
        r"expired(?:authentication)?token|invalid(?:client|authentication|identity)?token"
        r"|(?:token|credentials?|session)[\w ]{0,30} (?:expired|invalid)|invalid_(?:grant|client)"
        r"|(?:no valid|invalid|bad|missing|expired|default|cached|provide) (?:\w+ )?credential"
        r"|nocredentialproviders|invalidaccesskeyid|signaturedoesnotmatch|unrecognizedclient"
        r"|authfailure|aadsts\d|az login|unauthenticated|authentication ?(?:failed|error|required)"
        r"|(?:unable|failed) to authenticate|required token could not|cannot fetch token"
        r"|requestexpired|getting credentials"
        rf"|unauthorized\b(?! to)|{_status('401')}",
        "No valid credential sources found",
    ),
    Category(
        "permission",
        r"access.?denied|unauthorized(?:operation| to)|authorization_?(?:fail|error|request|perm)"
        r"|not authorized|forbidden|permission(?: \S+ |.?)denied|not accessible by"
        rf"|(?:not have|insufficient) ?(?:\w+ )?(?:permission|privilege)|{_status('403')}",
        "creating state lock table: AccessDenied",
    ),
    Category(
        "conflict",
        r"already.?(?:exist|owned|own it|in.?use|taken|been taken|managed)|\.duplicate\b"
        r"|(?:resourceexists|duplicate\w+name|nameexists)|name that is still in use"
        r"|there is already a",
        "EntityAlreadyExists: Role with name ci already exists",
    ),
    Category(
        "configuration",  # besides the refusals that are known by their headings
        r"validation ?(?:exception|error)|invalidparameter|malformedpolicy|instance cannot be dest"
        r"|dependency lock file|module not installed|unreadable module|initialization required"
        r"|configuration not present|core version|no available releases match|does not match conf"
        r"|error in function call|invalid (?:value|provider configuration)|refers to sensitive"
        r"|asking for approval|no configuration has been provided|backend configuration changed",
        "ValidationException: Parameter name must not end with slash",
    ),
    Category(
        "timeout",
        r"timed.?out|deadline.?exceeded|(?:i/o|handshake|gateway|request|client\.) ?time-?out"
        r"|timeout(?: while| waiting| exceeded| after| error| -|$)",
        "waiting for Cluster (a) create: timeout while waiting for state to become 'ACTIVE'",
    ),
    Category(
        "unavailable",
        r"(?:service|temporarily|currently|code =) ?unavailable|bad gateway|backenderror"
        r"|internal ?(?:server ?|service)?(?:error|failure)|: eof\b|servicebusy|try again later"
        r"|connection (?:refused|reset)|no such host|no route to host|(?:is|cluster) unreachable"
        r"|operation ?(?:is |already )*in ?progress|another (?:operation|update)|operationaborted"
        r"|concurrentmodification|retryableerror|resourcenot(?:ready|provisioned)"
        rf"|{_status('50[0234]')}",
        "unexpected status 503 (503 Service Unavailable)",
    ),
)

# Only where nothing above fits, since services give this status to quotas and throttling too.
_REFUSED_VALUE = re.compile(
    r"(?is)(?!.*not ?found)(?!.*does not exist).*?"
    r"(?:bad ?request|unprocessable|error 400: |invalid\w*(?:value|argument|input|type)\b"
    r"|(?:not ?|un)supported|not ?allowed|is restricted)"
)
_OBJECT_NAME = re.compile(r" \([^\s()]{1,200}\):")  # the user's: `creating Role (forbidden):`
_COMPILED = [(category.name, re.compile(category.pattern)) for category in CATEGORIES]


@lru_cache(maxsize=256)
def _category_by_words(text: str) -> str | None:
    """The first category whose words are in the text, or None."""
    text = _OBJECT_NAME.sub(":", text.lower())
    return next((name for name, pattern in _COMPILED if pattern.search(text)), None)
