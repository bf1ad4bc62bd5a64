"""The rules that recognise each cause. A rule returns its evidence, or None if it does not fit.

A rule may look at values, but its evidence must never repeat one. A wrong cause is worse than
none, so where two causes give the same signal, neither rule takes it.

In a final plan the provider has not touched the resource, so what differs came from its inputs.
In a result the inputs were settled, so what differs came from the service or the provider.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import combinations
from typing import NamedTuple

from tfstats.common.addresses import attribute_of
from tfstats.parsing.changes import changed_attributes
from tfstats.parsing.records import Inconsistency
from tfstats.parsing.values import before_and_after, scalar_text

_PLAN, _RESULT = "final_plan", "result_after_apply"

_EMPTY = re.compile(r'cty\.(StringVal\(""\)|(List|Set|Map)ValEmpty\(.*|Empty(Tuple|Object)Val)')
_ZERO = re.compile(r"cty\.(False|NumberIntVal\(0\))")
# What the engine notes on a value: that it is sensitive, or what is known of an unknown one.
_NOTE = re.compile(r"\.(Refine\w*|NotNull|StringPrefix\w*|NewValue|Mark|WithMarks)\([^()]*\)")
_MERGED_MAP = re.compile(r"\w+_all|effective_\w+|terraform_labels")
_FILE_HASH = re.compile(r"source(_code)?_hash|\w*md5(hash)?|etag")
_FILE_TEXT = re.compile(r"(content|user_data)(_base64)?")
# Words for a file in an attribute's name, or for a hash in a map's key, which the user chose.
_FILE_WORD = re.compile(
    r"file|source|src|context|dir|path|zip|archive|package|code|content|script|user_data"
    r'|\["[^"]*(hash|sha|md5|checksum)'
)
_HASH = re.compile(r"(.*[:/_-])?([0-9a-f]{32,128}|[\w+/]{43}=)")
_COUNTER = re.compile(r"(.*[._])?(revision|generation|serial|version)")
_SET_BY_UPDATE = re.compile(
    r".*(hash|checksum|etag|fingerprint|(updated?|modified)(_(at|on|time|date))?)"
)
_SET_BY_CREATE = re.compile(r"(.*\.)?(id|arn|[gu]uid|self_link|creat(ed?|ion)_(at|on|time|date))")
_LEAF = re.compile(r'cty\.(?:StringVal\("[^"]|\w*Number\w*Val|True|False|Unknown)')
_MASK = re.compile(r"\*{3,}|\W*(?i:redacted|masked|hidden)\W*")
_INDEX = re.compile(r"\[\d+\]")


class Incident(NamedTuple):
    """The fatal inconsistencies of one resource in one run, as the rules see them."""

    inconsistencies: list[Inconsistency]
    action: str | None
    symptoms: set[str]
    follows_update: bool  # the run had updated some resource in place
    has_other_error: bool  # this resource also failed with an ordinary error
    diff: str  # of its plan, if the log shows one

    def having(self, *symptoms: str, kind: str | None = None) -> list[Inconsistency]:
        """The inconsistencies with any of these symptoms and, if one is given, of this kind."""
        if self.symptoms.isdisjoint(symptoms):
            return []
        alike = [found for found in self.inconsistencies if found.symptom in symptoms]
        return [found for found in alike if found.kind == kind] if kind else alike

    def changed_texts(self, kind: str | None = None) -> Iterator[tuple[Inconsistency, str, str]]:
        """Each inconsistency in which a string or a number changed, with both of its values."""
        for found in self.having("value_changed", kind=kind):
            before, after = map(scalar_text, _sides(found))
            if before is not None and after is not None:
                yield found, before, after

    @property
    def turned_unknown(self) -> int:
        """How many known values became unknown."""
        return len(self.having("became_unknown"))


def diagnose(incident: Incident) -> tuple[str | None, str | None]:
    """The likely cause's name and its evidence, by the first rule that fits; or neither."""
    for rule in RULES:
        if evidence := rule(incident):
            return rule.__name__, evidence
    return None, None


def lost_after_create(incident: Incident) -> str | None:
    when = "right after it was created" if incident.action else "once the change was applied"
    for found in incident.having("object_vanished", kind=_RESULT):
        if not found.path and incident.action in ("create", "replace", None):
            return f"The provider reported the whole object absent {when}."
    return None


def engine_bug(incident: Incident) -> str | None:
    for found in incident.having("action_changed"):
        if re.match(r"from \w+Then\w+ to \w+Then", found.words):
            return "Only the order of a replacement changed, and Terraform chooses that."
    for found in incident.having("config_mismatch"):
        configured, planned = _sides(found)
        if configured != planned and _NOTE.sub("", configured) == _NOTE.sub("", planned):
            return f"The two values of {_name(found)} differ only in Terraform's notes on them."
    return None


def late_replacement(incident: Incident) -> str | None:
    unknown = incident.turned_unknown
    for found in incident.having("action_changed"):
        if re.match(r"from (Update|NoOp) to \w+Then", found.words):
            sequel = f", and {unknown} attributes became unknown with it" if unknown > 1 else ""
            return f"The planned action turned into a replacement during the apply{sequel}."
    if incident.action == "update" and unknown > 1:
        return (
            f"The plan was an update in place, yet {unknown} attributes became unknown, "
            "as they do for a new object."
        )
    return None


def unknown_input(incident: Incident) -> str | None:
    for found in incident.having("element_appeared", kind=_PLAN):
        if _MERGED_MAP.fullmatch(found.path or ""):
            return f"{found.path} gained elements between the plan and the apply."
    if incident.having("action_changed"):
        if incident.turned_unknown:
            return "The planned action changed during the apply, and known values became unknown."
        return None  # any other difference may only follow from the action's
    for found in incident.having("was_null", "value_changed", kind=_PLAN):
        before, after = _sides(found)
        if (before == "null" or _EMPTY.fullmatch(before)) and _is_filled(after):
            return f"{_name(found)} was planned as empty, and had a value by the apply."
    # An unknown collection is planned as one placeholder, which the real elements then replace.
    for found in incident.having("length_changed", "element_appeared", kind=_PLAN):
        if re.match(r"[a-z ]*changed from 1 to (?!0)|new element 1 ", found.words):
            return f"{_name(found)} was planned with one element, and had more by the apply."
    for found in incident.having("set_mismatch", kind=_PLAN):
        if found.words.startswith("planned") and "cty.UnknownVal(" in found.words:
            return f"A planned element of {_name(found)} held a value that was not known yet."
    for found in incident.having("config_mismatch"):
        if _sides(found)[0].startswith("cty.UnknownVal("):
            return f"{_name(found)} was not known yet, but the provider planned a value for it."
    return None


def changed_file(incident: Incident) -> str | None:
    for found in incident.having("value_changed", kind=_PLAN):
        if _FILE_HASH.fullmatch(_name(found)):
            return f"{_name(found)}, usually a file's hash, changed after the plan."
        # Such text is as often copied from an updated resource, which only a whole log rules out.
        if _FILE_TEXT.fullmatch(_name(found)) and incident.action and not incident.follows_update:
            return f"{_name(found)} changed after the plan, though nothing was updated before it."
    for found, before, after in incident.changed_texts(_PLAN):
        is_hash = _HASH.fullmatch(before) and _HASH.fullmatch(after)
        if is_hash and _FILE_WORD.search(found.path or ""):
            return f"{_name(found)} holds a hash, probably of files, that changed after the plan."
    return None


def upstream_changed(incident: Incident) -> str | None:
    for found, before, after in incident.changed_texts(_PLAN):
        if _name(found).endswith("version") and () < _numbers(after) < _numbers(before):
            return f"{_name(found)} went backwards, as if the upgrade that it copies was put off."
    return None


def never_computed(incident: Incident) -> str | None:
    if incident.has_other_error:  # a provider that gives up halfway leaves values unknown too
        return None
    for found in incident.having("still_unknown"):
        return f"{_name(found)} was still unknown after the apply."
    return None


def reordered_list(incident: Incident) -> str | None:
    sides: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for found in incident.having("value_changed", "was_null", "became_null"):
        if _INDEX.search(found.path or "") and (pair := before_and_after(found.words)):
            sides[_name(found)].append(pair)
    for name, pairs in sides.items():
        before = {was for was, _ in pairs}
        kept = before & {now for _, now in pairs}
        if len(before) > 1 and len(kept) * 2 >= len(before) and kept != {"null"}:
            return f"The same values came back at other positions of {name}."
    return _swapped_elements(incident)


def _swapped_elements(incident: Incident) -> str | None:
    """Evidence from a log that shows other fields of each element, such as a name and its URL."""
    changed = [texts for texts in incident.changed_texts() if _INDEX.search(texts[0].path or "")]
    for (one, was, now), (other, other_was, other_now) in combinations(changed[:20], 2):
        list_name, index = _position(one)
        other_list, other_index = _position(other)
        neighbours = list_name == other_list and index != other_index
        if neighbours and _overlap(was, other_now) and _overlap(other_was, now):
            return f"Two elements of {attribute_of(list_name)} seem to have changed places."
    return None


def stale_computed(incident: Incident) -> str | None:
    if incident.action not in ("update", None):
        return None
    for found in incident.having("was_null", kind=_RESULT):
        if incident.action and (found.path or "").endswith("].id"):
            return f"{_name(found)} of a new element was planned as null, and not as unknown."
    for found, before, after in incident.changed_texts():
        name, seconds = _name(found), _seconds_between(before, after)
        if seconds is not None:
            if seconds >= 1:
                return f"{name} is a time, and moved on from its planned value."
        elif _COUNTER.fullmatch(name) and _is_next_number(before, after):
            # In a final plan, a version is more often a copy of another resource's.
            if found.kind == _RESULT or not name.endswith("version"):
                return f"{name} counts changes, and moved on from its planned value."
        elif _SET_BY_UPDATE.fullmatch(name) and found.kind == _RESULT:
            return f"{name} looks computed, and moved on from its planned value."
    return None


def server_rewrote(incident: Incident) -> str | None:
    for found in incident.inconsistencies:
        # The whole of a server's object, which the provider passes on with no schema of its own.
        if found.kind == _RESULT and re.match(r"object\b", found.path or ""):
            return f"{_name(found)} is part of the server's own copy of the object."
    if update_ignored(incident):  # the old value may well be like the new
        return None
    for found, before, after in incident.changed_texts(_RESULT):
        seconds = _seconds_between(before, after)
        if seconds is not None and abs(seconds) < 1:
            return f"{_name(found)} came back as the same time, written in another way."
        if _is_same_json(before, after):
            return f"{_name(found)} came back as the same JSON, written in another way."
        if _overlap(before.casefold(), after.casefold()) and not (before + after).isdigit():
            return f"{_name(found)} came back as another spelling of the planned value."
    return None


def null_or_empty(incident: Incident) -> str | None:
    for found in incident.having("was_null", "became_null", kind=_RESULT):
        if any(map(_is_empty, _sides(found))):
            return f"{_name(found)} was null on one side and empty on the other."
    return None


def update_ignored(incident: Incident) -> str | None:
    if incident.action != "update":
        return None
    for found in incident.having("was_null", "value_changed", kind=_RESULT):
        came_back = scalar_text(_sides(found)[1])
        name = re.escape(_name(found).rpartition(".")[2])
        old_value = re.search(rf'[-~!] ++{name} ++= "?(.*?)"? -> ', incident.diff)
        if old_value and old_value[1] == came_back:
            return f"{_name(found)} came back as it was before the update."
    return None


def server_default(incident: Incident) -> str | None:
    for found in incident.having("was_null", kind=_RESULT):
        # The remedy is to configure the value, which nobody can do for what the service computes.
        name, value = _name(found), _sides(found)[1]
        is_computed = _SET_BY_CREATE.fullmatch(name) or _SET_BY_UPDATE.fullmatch(name)
        # Nor may it undo the user's change, where an update removed the value, or may have.
        may_be_removed = incident.action == "update" and (
            not incident.diff or name.partition(".")[0] in changed_attributes(incident.diff)
        )
        if _is_filled(value) and not is_computed and not may_be_removed:
            return f"{_name(found)} was planned as null, and came back with a value."
    return None


def masked_secret(incident: Incident) -> str | None:
    for found, before, after in incident.changed_texts(_RESULT):
        if _MASK.fullmatch(after) and not _MASK.fullmatch(before):
            return f"{_name(found)} came back as a mask."
    for found in incident.having("sensitive_changed", kind=_RESULT):
        return f"{_name(found)} is sensitive, and came back different. The log hides how."
    return None


# Each has the name of its entry in `causes.CAUSES`.
RULES = (
    lost_after_create,
    engine_bug,
    late_replacement,
    unknown_input,
    changed_file,
    upstream_changed,
    never_computed,
    reordered_list,
    stale_computed,
    server_rewrote,
    null_or_empty,
    update_ignored,
    server_default,
    masked_secret,
)


def _name(found: Inconsistency) -> str:
    return attribute_of(found.path) or "the object"


def _sides(found: Inconsistency) -> tuple[str, str]:
    """The earlier and the later value in Go syntax; both empty where the log gives no pair."""
    return before_and_after(found.words) or ("", "")


def _position(found: Inconsistency) -> tuple[str, str]:
    """The path up to its last index, and that index."""
    *_, index = _INDEX.finditer(found.path or "")
    return index.string[: index.start()], index[0]


def _is_empty(value: str) -> bool:
    """Whether a value is empty, or is a collection or object that holds only nulls."""
    holds_nulls = "cty.NullVal(" in value and value.endswith("})") and not _LEAF.search(value)
    return holds_nulls or bool(_EMPTY.fullmatch(value))


def _is_filled(value: str) -> bool:
    """Whether a value is more than the zero that a provider's code gives when it has none."""
    return value.startswith("cty.") and not (_is_empty(value) or _ZERO.fullmatch(value))


def _overlap(one: str, other: str) -> bool:
    """Whether one text holds the other, and that one is too long to be there by chance."""
    shorter, longer = sorted((one, other), key=len)
    return len(shorter) > 2 and shorter in longer


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,18}", version)))


def _is_next_number(before: str, after: str) -> bool:
    is_number = before.isdecimal() and after.isdecimal() and len(before + after) < 20
    return is_number and int(after) == int(before) + 1


def _seconds_between(before: str, after: str) -> float | None:
    """How much later the second time is; None unless both are dates with a time of day."""
    times = []
    for text in (before, after):
        try:
            time = datetime.fromisoformat(text.removesuffix(" UTC").replace(" +", "+"))
        except ValueError:
            return None
        if ":" not in text:
            return None
        times.append(time if time.tzinfo else time.replace(tzinfo=UTC))
    return (times[1] - times[0]).total_seconds()


def _is_same_json(before: str, after: str) -> bool:
    try:
        return bool(json.loads(before) == json.loads(after))
    except (ValueError, RecursionError):
        return False
