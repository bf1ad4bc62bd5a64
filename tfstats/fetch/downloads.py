"""Stream files over HTTP. The services' clients hold them in memory, or pass the token on."""

from collections.abc import Iterator, Mapping

import requests

from tfstats.fetch.faults import Unreachable, from_status

TIMEOUT = 60


def download(link: str, query: Mapping[str, int] | None = None) -> Iterator[bytes]:
    """The file behind a signed link, which needs no token and is sent none."""
    try:
        response = requests.get(link, params=query, stream=True, timeout=TIMEOUT)
    except (requests.RequestException, ValueError) as error:
        raise Unreachable(error) from None
    with response:
        if not response.ok:
            raise from_status(response.status_code, response.headers, with_token=False)
        yield from blocks_of(response)


def blocks_of(response: requests.Response) -> Iterator[bytes]:
    try:
        with response:
            yield from response.iter_content(1 << 16)
    except requests.RequestException as error:
        raise Unreachable(error) from None
