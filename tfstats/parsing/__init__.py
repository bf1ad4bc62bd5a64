"""From a log's bytes to its runs. Nothing here touches a file system or pandas."""

from tfstats.parsing.log import parse_log

__all__ = ["parse_log"]
