"""What the three notebooks show. Each method gives one section, for a cell to display."""

from tfstats.pages.investigation import InvestigationPage
from tfstats.pages.upgrade import UpgradePage
from tfstats.pages.weekly import WeeklyPage

__all__ = ["InvestigationPage", "UpgradePage", "WeeklyPage"]
