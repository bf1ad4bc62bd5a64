"""Go back to a log for the values that no table holds."""

from collections import Counter, defaultdict

from tfstats.loading.load import list_source
from tfstats.loading.read import parse_members, unique_label
from tfstats.parsing.records import Inconsistency


def inconsistencies_in(
    source: str | None,
) -> dict[tuple[str, int, str | None], list[Inconsistency]]:
    """The fatal inconsistencies by file, line and address, in the order of the tables."""
    by_place: dict[tuple[str, int, str | None], list[Inconsistency]] = defaultdict(list)
    labels: Counter[str] = Counter()
    for entry in list_source(source).entries:
        for member, log in parse_members(entry):
            if log is None:
                continue
            file = unique_label(entry.name + member.path, labels)
            for run in log.runs:
                for found in run.fatal:
                    by_place[file, found.line, found.address].append(found)
    return by_place
