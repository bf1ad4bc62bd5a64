"""Names against the patterns that people type."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def fits_any(name: str, globs: Iterable[str]) -> bool:
    """A name fits itself too, although a glob would read its brackets as a set."""
    return any(name == glob or fnmatchcase(name, glob) for glob in globs)
