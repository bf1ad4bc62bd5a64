"""`upgrade.json`."""

import json

from tfstats.analysis import rollout
from tfstats.analysis.known import KnownIssue
from tfstats.analysis.sides import Sides
from tfstats.analysis.upgrade import UpgradeReview
from tfstats.frames import records


def upgrade_json(sides: Sides, review: UpgradeReview, issues: list[KnownIssue]) -> str:
    document = {
        **review.to_dict(),
        "simulated": bool(sides.history.runs["simulated"].any()),
        "versions": records(rollout.by_version(sides)),
        "workspaces": records(rollout.by_workspace(sides)),
        "problems": [problem.to_dict() for problem in rollout.compared_problems(sides, issues)],
        "other_errors": records(rollout.other_errors(sides)),
        "tolerated": rollout.tolerated_changes(sides),
        "known_issues": [issue.to_dict() for issue in rollout.issues_on_new(sides, issues)],
        "untried_resource_types": rollout.untried_types(sides),
        "canaries": rollout.canaries(sides),
    }
    return json.dumps(document, indent=2, allow_nan=False) + "\n"
