"""The ids of what runs fail on. Users store them, so how they are made must never change."""

import hashlib

# The letter keeps spreadsheets and papermill from taking an id for a number.
PROBLEM, ERROR = "p", "f"
PATTERN = f"[{PROBLEM}{ERROR}][0-9a-f]{{8}}"


def id_of(letter: str, *facts: str | None) -> str:
    text = "\n".join(fact or "" for fact in facts)
    return letter + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
