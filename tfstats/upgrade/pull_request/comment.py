"""A pull request's review for a terminal, and as a comment that keeps within GitHub's limit."""

from dataclasses import dataclass, replace
from functools import partial

from tfstats import templates
from tfstats.common.formats import or_unknown
from tfstats.common.safety import shorten
from tfstats.upgrade.pull_request import PullRequest
from tfstats.upgrade.pull_request.rule import Ground
from tfstats.upgrade.pull_request.workspaces import Workspace

_LONGEST = 60_000  # bytes; GitHub takes 65,536 characters
_MOST_UPGRADES, _SHORT_NAME = 40, 80
_GROUNDS_SHOWN = 2  # in an upgrade's line
_words = partial(templates.words, "review")


@dataclass(frozen=True)
class Line:
    """Of one upgrade or one workspace."""

    name: str
    advice: str
    text: str
    more: str = ""  # what the upgrades' lines do not say
    destroyed: int = 0


@dataclass(frozen=True)
class Comment:
    answer: str
    upgrades: list[Line]
    workspaces: list[Line]  # those that want something
    quiet: int  # the rest
    notes: list[str]
    upgrades_left_out: int = 0
    left_out: tuple[Line, ...] = ()  # workspaces


def comment_on(review: PullRequest) -> Comment:
    upgrades = [
        Line(_words("title", each.subject), each.advice, _words("upgrade_reason", each))
        for each in review.upgrades
    ]
    told = {
        _identity(ground)
        for upgrade in review.upgrades
        for ground in upgrade.gravest_grounds[:_GROUNDS_SHOWN]
    }
    shown = [each for each in review.workspaces if each.grounds or each.wants_anything]
    advice = review.advice
    return Comment(
        answer=_words("answer", review, sum(each.advice == advice for each in review.workspaces)),
        upgrades=upgrades,
        workspaces=[_line(workspace, told) for workspace in shown],
        quiet=len(review.workspaces) - len(shown),
        notes=review.notes,
    )


def as_text(comment: Comment) -> str:
    return templates.render("review.txt", comment=comment)


def as_markdown(comment: Comment) -> str:
    """What does not fit goes in this order: details, long names, and the mildest workspaces."""
    text = templates.render("review.md", comment=comment)
    if len(text.encode()) <= _LONGEST:
        return text
    lines = [
        replace(line, name=shorten(line.name, _SHORT_NAME), more="") for line in comment.workspaces
    ]
    upgrades = [
        line if len(line.text) < 400 else replace(line, text="") for line in comment.upgrades
    ]
    comment = replace(
        comment,
        upgrades=upgrades[:_MOST_UPGRADES],
        upgrades_left_out=len(upgrades[_MOST_UPGRADES:]),
        notes=[note for note in comment.notes[:10] if len(note) < 1000],
    )
    most = len(lines)
    while True:
        shorter = replace(comment, workspaces=lines[:most], left_out=tuple(lines[most:]))
        text = templates.render("review.md", comment=shorter)
        if len(text.encode()) <= _LONGEST or not most:
            return text
        most = most * 9 // 10


def _line(workspace: Workspace, told: set[object]) -> Line:
    untold = [ground for ground in workspace.grounds if _identity(ground) not in told]
    return Line(
        name=or_unknown(workspace.name),
        advice=workspace.advice,
        text=_words("wants", workspace),
        more=_words("grounds", untold, with_place=False),
        destroyed=workspace.counts["destroyed"] or 0,
    )


def _identity(ground: Ground) -> object:
    return ground.name, ground.workspace, ground.plan and ground.plan.run_id, ground.about
