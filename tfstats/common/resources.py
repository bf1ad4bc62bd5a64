"""The files that ship with tfstats."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# Inside the package in a wheel; beside it in a checkout.
_HOME = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent

NOTEBOOKS = _HOME / "notebooks"
SAMPLE = _HOME / "data" / "sample.tar.gz"
PUBLIC_ISSUES = _HOME / "data" / "public-issues.toml"
