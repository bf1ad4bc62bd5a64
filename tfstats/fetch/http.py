"""Requests to a service: its token, its pages, its faults, and how long to keep trying.

An error from `requests` can quote a signed address or a header, so its text is never passed on.
"""

import math
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from http.client import responses
from typing import Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

import requests

from tfstats.common.safety import printable, without_ci_commands
from tfstats.common.times import parse_time
from tfstats.errors import TfstatsError

T = TypeVar("T")
Record = dict[str, Any]

# What reading an answer of the wrong shape raises.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError)
_TIMEOUT = 60
_PAUSES = (1, 3)
# For a rate limit that names no time. Together they outlast a limit per minute.
_RATE_LIMIT_PAUSES = (1, 2, 4, 8, 16, 32, 60)
_EARLIEST_TIME = 10**9  # seconds since 1970
_LONGEST_PAUSE = 3700  # GitHub's limit is per hour


class Fault(Exception):
    """A request that failed. The message is safe to show."""


class Transient(Fault):
    """It may pass, so the request is worth making again."""


class Unreachable(Transient):
    def __init__(self, error: BaseException) -> None:
        reason = "the connection failed or broke off"
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            reason = "the server's certificate is not trusted"
        super().__init__(reason)


class Gone(Fault):
    """It does not exist, or no longer does. Services also say so of what a token may not see."""


class Forbidden(Fault):
    """The token is good, but not for this."""


class Withheld(Fault):
    """The service keeps this one log from the token, which may read the others."""


class Unsupported(Fault):
    """The server does not take one of the parameters, as an older one may not."""


class Refused(Exception):
    """The token is bad, so no other request is worth making."""


class Moved(Exception):
    """The API is at another address, to which the token is not sent unasked."""


class RateLimited(Exception):
    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds


class OutOfTime(Exception):
    """The call has reached its deadline, or would while it waited."""


class Deadline:
    def __init__(self, minutes: float | None) -> None:
        self._end = math.inf if minutes is None else time.monotonic() + minutes * 60

    def check(self, pause: float = 0) -> None:
        """Raise `OutOfTime` unless there is time left after a pause of so many seconds."""
        if time.monotonic() + pause >= self._end:
            raise OutOfTime

    def sleep(self, seconds: float) -> None:
        self.check(seconds)
        time.sleep(seconds)


class Api(requests.Session):
    """A service's API at `url`. The token goes in `header`, to no address outside that API."""

    def __init__(self, url: str, header: str, token: str, deadline: Deadline) -> None:
        super().__init__()
        self.url = str(requests.Request("GET", f"{url}/").prepare().url)  # as requests spells it
        self.deadline = deadline
        self._header, self._token = header, token
        self.auth = self._sign

    def answer(
        self, address: str, parameters: Record | None = None, *, stream: bool = False
    ) -> requests.Response:
        """A good response from a path in the API or from a link. Any other raises its fault."""
        url = address if "://" in address else self.url + address
        try:
            response = self.get(url, params=parameters, stream=stream, timeout=_TIMEOUT)
            if response.ok:
                return response
            with response:
                with_token = self._header in response.request.headers
                if not with_token and (moved_to := _new_address(response, address)):
                    raise Moved(moved_to)
                raise _fault(response, with_token=with_token)
        except (requests.RequestException, ValueError) as error:
            raise Unreachable(error) from None

    def default_branch(self, project_path: str) -> str | None:
        """A project's default branch, as GitHub and GitLab both name it; None if they will not."""
        try:
            return with_retries(
                lambda: str(self.answer(project_path).json()["default_branch"]), self.deadline
            )
        except Fault as fault:
            warn(f"could not learn the default branch, so pushes get no trigger: {fault}")
            return None

    def blocks(self, address: str, parameters: Record | None = None) -> Iterator[bytes]:
        """A file's bytes as they arrive."""
        try:
            with self.answer(address, parameters, stream=True) as response:
                yield from response.iter_content(1 << 16)
        except requests.RequestException as error:
            raise Unreachable(error) from None

    def pages(self, path: str, parameters: Record, key: str | None = None) -> Iterator[Any]:
        """The body of each page of a listing, whose records are under `key` or are the body."""
        times_sent: Counter[frozenset[object]] = Counter()
        while parameters:
            self.deadline.check()
            response = with_retries(partial(self.answer, path, parameters), self.deadline)
            page = response.json()
            ids = frozenset(record["id"] for record in (page[key] if key else page))
            if not ids:
                return
            times_sent[ids] += 1
            # Twice can be chance: during a long wait, new runs push the old ones a page down.
            if times_sent[ids] > 2:
                raise Fault("the server keeps sending the same page")
            yield page
            parameters = self.next_page(response, parameters)

    def next_page(self, response: requests.Response, parameters: Record) -> Record:
        """The parameters that ask for the page after this one, or none after the last."""
        if link := response.links.get("next"):
            # Only the link's query is used: behind a proxy, its host is often not the one we asked.
            return parameters | dict(parse_qsl(urlsplit(link["url"]).query))
        number = response.headers.get("x-next-page")
        return parameters | {"page": number} if number else {}

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: object) -> None:
        """Called on each redirect. By itself, requests guards only the `Authorization` header."""
        self._sign(prepared_request)

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers.pop(self._header, None)
        if str(request.url).startswith(self.url):
            request.headers[self._header] = self._token
        return request


def with_retries(request: Callable[[], T], deadline: Deadline) -> T:
    """What `request` returns, after waiting out rate limits and faults that may pass."""
    pauses, rate_limit_pauses = list(_PAUSES), list(_RATE_LIMIT_PAUSES)
    while True:
        try:
            return request()
        except RateLimited as limit:
            asked = limit.seconds or 0
            deadline.check(asked)
            if not rate_limit_pauses or asked > _LONGEST_PAUSE:
                raise TfstatsError(
                    "the service's rate limit has not lifted; run this again later to go on"
                ) from None
            if asked >= 60:
                warn(f"waiting {asked / 60:.0f} min for the service's rate limit")
            deadline.sleep(max(rate_limit_pauses.pop(0), asked))
        except Transient:
            if not pauses:
                raise
            deadline.sleep(pauses.pop(0))
        except MALFORMED:
            raise Fault("the answer was not understood") from None


def warn(message: str) -> None:
    print(f"tfstats: {without_ci_commands(printable(message))}", file=sys.stderr)


def _new_address(response: requests.Response, path: str) -> str | None:
    """Where the API is, if a redirect kept the path that was asked for. A file store's does not."""
    arrived = urlsplit(response.url)
    if not response.history or not unquote(arrived.path).endswith(f"/{unquote(path)}"):
        return None
    prefix = unquote(arrived.path).removesuffix(f"/{unquote(path)}")
    return f"{arrived.scheme}://{arrived.netloc.rpartition('@')[2]}{prefix}"


def _fault(response: requests.Response, *, with_token: bool) -> Exception:
    """What an unwelcome response means."""
    status, seconds = response.status_code, _asked_pause(response)
    reason = f"HTTP {status} {responses.get(status, '')}".strip()
    if status in (403, 429) and re.search("secondary rate limit|API rate limit", response.text):
        return RateLimited(seconds or 60)  # GitHub asks for a minute where it names no time
    if status == 429 or (status in (403, 503) and seconds is not None):
        return RateLimited(seconds)
    if status in (404, 410):
        return Gone(reason)
    if not with_token:
        # A signed link may have lapsed, and the next try gets a new one.
        return Transient(f"{reason} from the file store")
    if status == 401:
        return Refused()
    if status == 403:
        return Forbidden(reason)
    if status in (400, 422):
        return Unsupported(reason)
    return Transient(reason) if status >= 500 else Fault(reason)


def _asked_pause(response: requests.Response) -> float | None:
    headers = response.headers
    left_if_unsaid = "0" if response.status_code == 429 else None
    try:
        if after := headers.get("retry-after"):
            if after.replace(".", "", 1).isdecimal():
                return float(after)
            return parse_time(after).timestamp() - time.time()
        for prefix in ("x-ratelimit", "ratelimit"):
            reset = headers.get(f"{prefix}-reset")
            if reset and headers.get(f"{prefix}-remaining", left_if_unsaid) == "0":
                return _seconds_until(float(reset))
    except ValueError:
        pass
    return None


def _seconds_until(reset: float) -> float:
    """GitHub and GitLab give a time, rounded down to a second. HCP gives the seconds to wait."""
    return reset + 1 - time.time() if reset > _EARLIEST_TIME else reset
