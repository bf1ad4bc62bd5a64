"""The exceptions that tfstats raises on purpose."""


class TfstatsError(ValueError):
    """Bad input. The message is one line that names the cause."""


class MissingPathError(TfstatsError, FileNotFoundError):
    """A source that does not exist."""


def missing_extra(feature: str, extra: str) -> TfstatsError:
    return TfstatsError(
        f"{feature} needs the extra '{extra}': in tfstats' folder, run pip install '.[{extra}]'"
    )
