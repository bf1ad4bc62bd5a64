"""Times as logs, paths and people write them. A time with no zone is taken as UTC."""

import re
import warnings
from datetime import UTC, date, datetime, time, timedelta

from dateutil import parser

from tfstats.errors import TfstatsError

_STAMP = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)(?:[T _]|UTC)(\d\d:\d\d:\d\d(?:[.,]\d+)?)"
    r"(?: ?([-+]\d\d:?\d\d)\b)?"
)
# A minus also comes before a build's number, so with no colon it must look just like an offset.
PATH_OFFSET = r"\+(?:0\d|1[0-4])(?:[-:_]?(?:00|30|45))?|-(?:0\d|1[0-2]):[03]0|-0[1-9][03]0"
PATH_DATE = re.compile(
    rf"""
    (?P<year>20(?<![0-9A-Za-z]20)\d\d) (?P<gap>[-_./]?)
    (?P<month>0[1-9]|1[0-2]) (?P=gap) (?P<day>[0-2]\d|3[01])
    (?:
        [T_ -]? (?P<hour>[01]\d|2[0-3]) [-:._h]? (?P<minute>[0-5]\d)
        (?: (?!{PATH_OFFSET}) [-:._m]? (?P<second>[0-5]\d) )? (?:\.\d+)?
        (?: Z | (?P<offset>{PATH_OFFSET}) )?
    )?
    (?![0-9a-f])
    """,
    re.VERBOSE,
)
# `2026/3/2`, `2026-3-2`, and the folders of a partitioned store: `year=2026/month=03/day=02`.
_LOOSE_DATE = re.compile(
    r"(?=[y2])(?:year=|(?<![0-9A-Za-z]))(20\d\d)([-/])(?:month=)?(0?[1-9]|1[0-2])"
    r"\2(?:day=)?(0?[1-9]|[12]\d|3[01])(?:/hour=([0-2]?\d))?(?=[/.T]|$)"
)
_WEEK = re.compile(r"(\d{4})-?W(\d\d?)", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([/.-])(\d\d?)\2\d\d")
_ZONES = {"EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2, "JST": 9}


def find_stamp(text: str) -> datetime | None:
    """The first full timestamp in a log line's prefix."""
    found = _STAMP.search(text)
    try:
        return found and _utc(datetime.fromisoformat("{}-{}-{}T{}{}".format(*found.groups(""))))
    except (ValueError, OverflowError):
        return None


def date_in_path(path: str) -> datetime | None:
    """The date nearest to a path's end. Within one name, the most exact, and the last of equals.

    A date on an outer folder or archive may only say when its logs were collected.
    """
    path = with_plain_dates(path)
    dates = list(PATH_DATE.finditer(path))
    if not dates:
        return None
    found = dates[0] if len(dates) == 1 else max(reversed(dates), key=_depth_and_exactness)
    stamp = "{year}{month}{day}T{hour}{minute}{second}".format_map(found.groupdict("00"))
    offset = re.sub(r"(?<=\d)[-_]", ":", found["offset"]) if found["offset"] else "Z"
    try:
        return _utc(datetime.fromisoformat(stamp + offset))
    except ValueError:
        return None


def _depth_and_exactness(found: re.Match[str]) -> tuple[int, bool]:
    return found.string.count("/", 0, found.end()), bool(found["hour"])


def with_plain_dates(path: str) -> str:
    """The path with `2026-03-02` in place of the spellings that `PATH_DATE` does not know."""
    return _LOOSE_DATE.sub(_plain_date, path)


def _plain_date(loose: re.Match[str]) -> str:
    year, _, month, day, hour = loose.groups()
    return f"{year}-{month:0>2}-{day:0>2}" + (f"T{hour:0>2}00" if hour else "")


def parse_time(value: object) -> datetime:
    """A time in any unambiguous spelling, or seconds or milliseconds since 1970."""
    if isinstance(value, datetime):
        return _utc(value)
    text = str(value).strip()
    try:
        if re.fullmatch(r"1\d{9}(\d{3})?(\.\d+)?", text):
            seconds = float(text)
            return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        return _utc(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        return _parse_spelt(text)


def _parse_spelt(text: str) -> datetime:
    numeric = _DAY_AND_MONTH.search(text)
    if numeric and int(numeric[1]) != int(numeric[3]) and max(map(int, numeric.group(1, 3))) <= 12:
        raise TfstatsError(
            f"{text[:60]!r} could be day first or month first; write it as 2026-03-02"
        )
    # dateutil reads "UTC+2" the POSIX way, as two hours behind; people mean ahead.
    spelt = re.sub(r"\s*(?:UTC|GMT)(?=[-+]\d)", " ", text[:100])
    spelt = re.sub(r"(?<=[-+]\d{4}) [A-Z]{3,4}$", "", spelt)
    zones = {name: hours * 3600 for name, hours in _ZONES.items()}
    try:
        with warnings.catch_warnings(action="error"):
            # Two defaults expose a missing year, month or day, which dateutil would make up.
            one, other = (
                parser.parse(spelt, default=datetime(year, month, month), tzinfos=zones)
                for year, month in ((2000, 1), (2004, 3))
            )
        if one == other:
            return _utc(one)
    except (ValueError, OverflowError, Warning):
        pass
    raise TfstatsError(f"{text[:60]!r} is not a date; write it as 2026-03-02 or 2026-03-02T09:14Z")


def span(value: object) -> tuple[datetime, datetime]:
    """The start and the exclusive end of a week, a day or an instant."""
    text = str(value).strip()
    if _WEEK.fullmatch(text):
        start = week_start(text)
        return start, start + timedelta(weeks=1)
    start = parse_time(value)
    is_day = not isinstance(value, datetime) and ":" not in text and start.time() == time.min
    return start, start + timedelta(days=is_day)


def week_start(week: str) -> datetime:
    """Monday 00:00 UTC of an ISO week such as `2026-W51`."""
    try:
        if parsed := _WEEK.fullmatch(week.strip()):
            return parse_time(date.fromisocalendar(int(parsed[1]), int(parsed[2]), 1))
    except ValueError:
        pass
    raise TfstatsError(f"{week!r} is not a week; write it as 2026-W51")


def week_of(moment: datetime) -> str:
    return moment.strftime("%G-W%V")


def _utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
