"""What the name of a CI job, or of a folder of logs, says of its workspace."""

import re
from functools import lru_cache

# The words for a step of a pipeline, so that `plan (prod)` and `Apply to prod` are both `prod`.
_STEP = re.compile(
    r"terraform|tofu|opentofu|terragrunt|tf|init|validate|plans?|appl(?:y|ies)|deploy|destroy"
    r"|drift|nightly|preview|check|run|job|to|for|in|on|and"
)
_OCCASION = re.compile(r"logs?|builds?|runs|pipelines?|pr|mr|main|\d+|(?=.*\d)[0-9a-f]{7,40}")


@lru_cache(maxsize=4096)
def place_in_job(name: str) -> str | None:
    words = re.findall(r"[^\W_]+", name)
    return "-".join(word for word in words if not _STEP.fullmatch(word.lower())) or None


@lru_cache(maxsize=4096)
def place_in_folder(folder: str) -> str | None:
    """The folder less its parts that only name a step or an occasion, such as `build-12`."""
    return "/".join(part for part in folder.split("/") if _names_a_place(part)) or None


def _names_a_place(part: str) -> bool:
    words = re.findall(r"[^\W_]+", part.lower())
    return not all(_STEP.fullmatch(word) or _OCCASION.fullmatch(word) for word in words)
