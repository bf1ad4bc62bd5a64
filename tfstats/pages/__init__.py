"""What a notebook needs to make a page; docs/notebooks.md describes each.

`Week`, `Investigation` and `Upgrade` hold a report's frames. The functions show frames.
"""

from tfstats.pages.display import first_screen, set_up
from tfstats.pages.tables import entries, incident, problem_runs, table
from tfstats.reports.investigation import Investigation
from tfstats.reports.weekly import Week
from tfstats.upgrade.page import Upgrade

__all__ = [
    "Investigation",
    "Upgrade",
    "Week",
    "entries",
    "first_screen",
    "incident",
    "problem_runs",
    "set_up",
    "table",
]
