"""What a notebook tells the command that ran it."""

from dataclasses import dataclass, field

# The result travels in the metadata of the first screen's output, so both show one computation.
METADATA_KEY = "tfstats"


@dataclass(frozen=True)
class Result:
    report: str  # weekly, investigation or upgrade
    about: str  # what follows the title: the week, the filters or the versions
    said: str  # the answer, for the terminal
    gates: dict[str, str]  # each `--fail-on` gate that would trip, and why
    files: dict[str, str]  # by name, the text of those that go beside the page
    remarks: list[str]  # on the files that were read
    refusal: str | None  # why a command must not publish this
    unjudged: dict[str, str] = field(default_factory=dict)  # each gate that cannot pass, and why
