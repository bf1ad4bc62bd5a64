"""Why runs fail, and what to do about it, as `causes.toml` words it."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cause:
    """The likely cause of an inconsistency, which is a hypothesis."""

    title: str
    plain: str  # a clause on what happened
    meaning: str  # why it happens
    remedy: str  # the next step, in one sentence
    retry: str  # whether one would pass. Whether it is safe depends on the resource's state


@dataclass(frozen=True)
class Category:
    """A kind of ordinary error."""

    title: str
    remedy: str
    retry: str


_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
CAUSES = {name: Cause(**words) for name, words in _WORDS["cause"].items()}
CATEGORIES = {name: Category(**words) for name, words in _WORDS["category"].items()}
