"""A provider has one name across logs."""

from loaded import BARE
from logbook import apply, rows, write

import tfstats


def test_successes_with_no_init_share_the_provider_that_failures_name(tmp_path):
    write(tmp_path, "a/1.log", BARE)
    write(tmp_path, "b/1.log", apply(version=None))
    assert rows(tfstats.frequency(tfstats.load(tmp_path)), "provider", "affected", "applies") == [
        ("hashicorp/aws", 1, 2)
    ]
