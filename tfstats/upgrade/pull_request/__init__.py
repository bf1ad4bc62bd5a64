"""`tfstats.review_plans`: may a pull request be merged?

`bases` says what main wants anyway, `rule` judges one plan against that, and `workspaces` does so
for each. Then `upgrades` says which is to blame, and `elsewhere` adds how it has fared.
"""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from tfstats import templates
from tfstats.analysis.coverage import require_runs
from tfstats.analysis.known_issues import KnownIssue, KnownIssuesPath, read_known_issues
from tfstats.changelogs import Sources, read_changelogs
from tfstats.common.frames import Record, among, look_up, records
from tfstats.errors import TfstatsError
from tfstats.history import History, narrowing_of, only_runs
from tfstats.upgrade.pull_request import elsewhere
from tfstats.upgrade.pull_request.rule import ADVICE, gravest
from tfstats.upgrade.pull_request.upgrades import Upgrade, upgrades_in
from tfstats.upgrade.pull_request.workspaces import (
    Workspace,
    against_base,
    against_history,
    lost_files,
    named_as,
)

_words = partial(templates.words, "review")
_WARNING = ["workspace", "resource_type", "attribute"]


@dataclass(frozen=True)
class PullRequest:
    """The advice on a pull request. Both lists have the gravest first."""

    workspaces: list[Workspace]
    upgrades: list[Upgrade]
    lost_files: list[str]
    new_warnings: list[Record]
    has_base: bool

    @property
    def advice(self) -> str:
        parts: list[Workspace | Upgrade] = [*self.workspaces, *self.upgrades]
        is_incomplete = self.lost_files or not self.workspaces
        return gravest([*(part.advice for part in parts), "check" if is_incomplete else "merge"])

    @property
    def notes(self) -> list[str]:
        """Sentences on the pull request as a whole."""
        uncompared = [
            each.name for each in self.workspaces if each.plans and not each.has_comparison
        ]
        grounds = {ground.name for workspace in self.workspaces for ground in workspace.grounds}
        facts = {
            "lost_files": self.lost_files,
            "not_in_base": uncompared if self.has_base else [],
            "not_in_history": [] if self.has_base else uncompared,
            "needs_base": bool(grounds & {"repeats", "unexplained"}),
            "no_upgrade": not self.upgrades and self.advice == "merge",
            "may_fix": sorted({name for upgrade in self.upgrades for name in upgrade.may_fix}),
            "deprecated": self.new_warnings,
        }
        notes = [_words(f"note_{name}", found) for name, found in facts.items() if found]
        return notes + [upgrade.changelog_gap for upgrade in self.upgrades if upgrade.changelog_gap]

    def to_dict(self) -> Record:
        return {
            "advice": self.advice,
            "changes": [_upgrade_row(upgrade) for upgrade in self.upgrades],
            "workspaces": [_workspace_row(workspace) for workspace in self.workspaces],
            "notes": self.notes,
        }


def review_plans(
    plans: History,
    history: History | None = None,
    *,
    base: History | None = None,
    changelog: Sources | None = None,
    known_issues: KnownIssuesPath = None,
) -> pd.DataFrame:
    """One row for each provider, engine or module whose version a pull request's plans change.

    They are compared with the `base` branch's plans, or else with main's newest runs in the
    `history`. The columns are `subject`, `old`, `new`, `advice` (hold, check or merge),
    `workspaces` and `reason`. The rows are not the whole answer: `attrs` has the `advice` on the
    pull request, that on each of its `workspaces`, and its `notes`.
    """
    answer = judge(plans, base, history, changelog, read_known_issues(known_issues)).to_dict()
    dtypes = dict.fromkeys(["subject", "old", "new", "advice"], "str")
    dtypes |= {"workspaces": "object", "reason": "str"}
    table = pd.DataFrame(answer.pop("changes"), columns=list(dtypes)).astype(dtypes)
    table.attrs.update(answer)
    return table


def judge(
    plans: History,
    base: History | None,
    history: History | None,
    changelog: Sources | None,
    issues: list[KnownIssue],
) -> PullRequest:
    if base is None and history is None:
        raise TfstatsError("give the base branch's plans, or a history, to compare the plans with")
    lost = lost_files(narrowing_of(plans).whole)
    if not lost and (base is None or base.runs.empty):
        require_runs(plans)
    earlier = [] if base is None else [named_as(base, plans)]
    if history is not None:
        is_planned = among(history.runs["workspace"], plans.runs["workspace"].dropna())
        earlier.append(only_runs(history, is_planned))
    compare = against_history if base is None else against_base
    workspaces = compare(plans, earlier[0])

    upgrades = upgrades_in(workspaces, plans)
    names = [upgrade.subject.name for upgrade in upgrades]
    if history is not None and upgrades:
        used = elsewhere.versions_run(history, names)
        upgrades = [elsewhere.with_record(upgrade, history, used) for upgrade in upgrades]
    providers = list(plans.providers["provider"].unique())
    changelogs = read_changelogs(changelog, providers) if changelog else {}
    upgrades = [
        elsewhere.with_forecast(upgrade, [plans, *earlier], history, changelogs.get(name), issues)
        for name, upgrade in zip(names, upgrades, strict=True)
    ]
    return PullRequest(
        workspaces=sorted(workspaces, key=_rank),
        upgrades=sorted(upgrades, key=lambda upgrade: ADVICE.index(upgrade.advice)),
        lost_files=lost,
        new_warnings=_new_warnings(plans, earlier[0]),
        has_base=base is not None,
    )


def _rank(workspace: Workspace) -> tuple[object, ...]:
    destroyed = workspace.counts["destroyed"] or 0
    return ADVICE.index(workspace.advice), not destroyed, workspace.name or ""


def _new_warnings(plans: History, earlier: History) -> list[Record]:
    """The plans' deprecation warnings that their workspaces did not print before."""
    if plans.deprecations.empty:
        return []
    old = earlier.runs[["run_id", "workspace"]].merge(earlier.deprecations)
    new = plans.runs[["run_id", "workspace"]].merge(plans.deprecations)
    new = new[among(new["workspace"], earlier.runs["workspace"])]
    is_new = look_up(new, old, _WARNING, ["run_id"])["run_id"].isna()
    return records(new[is_new].drop_duplicates(_WARNING))


def _upgrade_row(upgrade: Upgrade) -> Record:
    names = {ground.workspace for ground in upgrade.gravest_grounds}
    return {
        "subject": upgrade.subject.name,
        "old": _words("old", upgrade.subject),
        "new": _words("new", upgrade.subject),
        "advice": upgrade.advice,
        "workspaces": tuple(sorted(filter(None, names))),
        "reason": _words("upgrade_reason", upgrade),
    }


def _workspace_row(workspace: Workspace) -> Record:
    reason = _words("workspace_reason", workspace)
    return {
        "workspace": workspace.name,
        "advice": workspace.advice,
        "reason": reason,
    } | workspace.counts
