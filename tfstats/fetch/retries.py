"""How long to keep trying: for one request, and for the whole call."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from tfstats.errors import TfstatsError
from tfstats.fetch.faults import MALFORMED, Fault, RateLimited, Transient, warn

T = TypeVar("T")

_PAUSES = (1, 3)
# For a rate limit that names no time. Together they outlast a limit per minute.
_RATE_LIMIT_PAUSES = (1, 2, 4, 8, 16, 32, 60)
# GitHub's limit is per hour.
_LONGEST_PAUSE = 3700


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
