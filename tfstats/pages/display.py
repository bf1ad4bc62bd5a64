"""Prepare a notebook for charts, and show a report's first screen."""

from pathlib import Path

import matplotlib.pyplot as plt
from IPython.core.getipython import get_ipython

from tfstats import charts
from tfstats.pages import upgrade, weekly
from tfstats.pages.section import Section, screen
from tfstats.reports.investigation import Investigation
from tfstats.reports.weekly import Week
from tfstats.upgrade.page import Upgrade


def set_up() -> None:
    """Show plots in the notebook, and give your own plots the size and colours of tfstats'."""
    if shell := get_ipython():
        shell.run_line_magic("matplotlib", "inline")
        shell.run_line_magic("config", "InlineBackend.figure_formats = ['retina']")
        plt.uninstall_repl_displayhook()  # which would draw each chart once more, for no window
    # From the defaults, so that no matplotlibrc changes a report.
    plt.style.use(["default", Path(charts.__file__).with_name("page.mplstyle")])


def first_screen(report: Week | Investigation | Upgrade) -> Section:
    """The top of a report's page: its answer, and what that rests on.

    When a command publishes the notebook, its Markdown, JSON and gates come from this output.
    """
    match report:
        case Week():
            return weekly.first_screen(report)
        case Investigation():
            return _investigation(report)
        case Upgrade():
            return upgrade.first_screen(report)
    raise TypeError(f"first_screen takes a Week, Investigation or Upgrade, not {type(report)}")


def _investigation(found: Investigation) -> Section:
    failures = found.failures[~found.failures["is_knock_on"]]
    times, places = failures["time"].dropna(), found.workspaces
    lead = found.lead
    return screen(
        "investigation",
        found.history,
        found.coverage,
        found.issues,
        gates={},
        # The heading names a problem better than its id would.
        more_filters={name: value for name, value in found.filters.items() if name != "problem"},
        report=found,
        lead=lead,
        began=found.began(lead.failure_id) if lead and lead.failure_id else None,
        first_seen=lead and found.first_seen(lead),
        seen=(times.min(), times.max()) if len(times) else None,
        failed_runs=len(failures),
        knock_ons=len(found.failures) - len(failures),
        stuck=[] if found.coverage.is_pile else list(places["workspace"][places["failing"]]),
        hours=0 if found.coverage.is_pile else found.failures["hours"].sum(),
        invalid_plans=(found.incidents["phase"] == "plan").sum(),
    )
