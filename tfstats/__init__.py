"""How often Terraform and OpenTofu applies fail because a provider broke its own plan."""

from importlib import import_module
from typing import TYPE_CHECKING

from tfstats.errors import TfstatsError

if TYPE_CHECKING:
    from tfstats.analysis.drift import drift
    from tfstats.analysis.episodes import episodes
    from tfstats.analysis.failures import failures
    from tfstats.analysis.onset import onset
    from tfstats.analysis.problems import problems
    from tfstats.analysis.rates import frequency
    from tfstats.analysis.workspaces import streaks, workspaces
    from tfstats.changelogs import release_notes
    from tfstats.history import History
    from tfstats.loading import load
    from tfstats.upgrade.pull_request import review_plans
    from tfstats.upgrade.review import UpgradeReview, review_upgrade

__all__ = [
    "History",
    "TfstatsError",
    "UpgradeReview",
    "drift",
    "episodes",
    "failures",
    "frequency",
    "load",
    "onset",
    "problems",
    "release_notes",
    "review_plans",
    "review_upgrade",
    "streaks",
    "workspaces",
]

# Imported on first use, so that `--help` and worker processes start without pandas.
_HOMES = {
    "History": "history",
    "UpgradeReview": "upgrade.review",
    "drift": "analysis.drift",
    "episodes": "analysis.episodes",
    "failures": "analysis.failures",
    "frequency": "analysis.rates",
    "load": "loading",
    "onset": "analysis.onset",
    "problems": "analysis.problems",
    "release_notes": "changelogs",
    "review_plans": "upgrade.pull_request",
    "review_upgrade": "upgrade.review",
    "streaks": "analysis.workspaces",
    "workspaces": "analysis.workspaces",
}
_PACKAGES = ("charts", "pages")


def __getattr__(name: str) -> object:
    if name in _HOMES:
        return getattr(import_module(f"tfstats.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"tfstats.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("tfstats")
    raise AttributeError(f"module 'tfstats' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
