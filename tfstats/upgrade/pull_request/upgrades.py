"""Which of a pull request's upgrades is to blame for what its plans show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tfstats.common.formats import UNKNOWN
from tfstats.common.versions import in_order
from tfstats.history import History
from tfstats.upgrade.blame import Blame, Harm, suspects_of
from tfstats.upgrade.pull_request.bases import moves
from tfstats.upgrade.pull_request.rule import Ground, gravest
from tfstats.upgrade.pull_request.workspaces import Judged, Workspace
from tfstats.upgrade.subject import Subject, kind_of, marks_of

# These grounds are about a whole plan, which then shows nothing of any upgrade in it.
_SHOW_NOTHING = ("outage", "fails_as_main")


@dataclass(frozen=True)
class Upgrade:
    """One provider, engine or module that moves."""

    subject: Subject
    versions: dict[str, str]  # the old one, in each workspace where it is seen to move
    grounds: list[Ground]
    passed: int  # plans
    stopped: list[str | None]  # the workspaces whose plans did not get as far
    elsewhere: dict[str, int] | None = None  # how many workspaces in the history are in each state
    may_fix: list[str] = field(default_factory=list)
    changelog_gap: str | None = None

    @property
    def advice(self) -> str:
        return gravest(ground.advice for ground in self.grounds)

    @property
    def gravest_grounds(self) -> list[Ground]:
        advice = self.advice
        return [ground for ground in self.grounds if ground.advice == advice]


def upgrades_in(workspaces: list[Workspace], plans: History) -> list[Upgrade]:
    judged = [each for workspace in workspaces for each in workspace.plans]
    seen_to_move: dict[str, list[Judged]] = defaultdict(list)
    for each in judged:
        for name in moves(each.base.versions, each.fresh.versions):
            seen_to_move[name].append(each)
    subjects = {name: _subject(name, seen_to_move[name], plans) for name in sorted(seen_to_move)}
    may_move = {each.fresh.plan.run_id: _may_move(each, subjects) for each in judged}
    grounds = defaultdict(list)
    for name, ground in _blamed(judged, may_move, subjects):
        grounds[name].append(ground)
    missing = [ground for workspace in workspaces for ground in workspace.missing]

    upgrades = []
    for name, subject in subjects.items():
        tried = [each.fresh.plan for each in judged if name in may_move[each.fresh.plan.run_id]]
        versions = {
            each.fresh.plan.workspace or UNKNOWN: str(each.base.versions[name])
            for each in seen_to_move[name]
        }
        stopped = [plan for plan in tried if not plan.is_whole]
        against = grounds[name] + missing
        if not against and len(stopped) == len(tried):
            against = [Ground("untried", plan.workspace, plan) for plan in stopped]
        names = [plan.workspace for plan in stopped]
        upgrades.append(Upgrade(subject, versions, against, len(tried) - len(stopped), names))
    return upgrades


def _subject(name: str, judged: list[Judged], plans: History) -> Subject:
    old = in_order(str(each.base.versions[name]) for each in judged)
    new = in_order(str(each.fresh.versions[name]) for each in judged)
    marks = marks_of(plans, name) if kind_of(name) == "provider" else []
    return Subject(name, old[0], new[-1], old, new, marks)


def _may_move(judged: Judged, subjects: dict[str, Subject]) -> frozenset[str]:
    """What moves in a plan, and what moves in others where its logs do not say."""
    old, new = judged.base.versions, judged.fresh.versions
    found = set(moves(old, new))
    for name, subject in subjects.items():
        # After a failed init, a log names no provider at all.
        is_hidden = not new.get(name) and (name in new or not judged.fresh.plan.is_whole)
        if is_hidden and old.get(name) in subject.old_versions:
            found.add(name)
        has_no_past = not old.get(name) and (name in old or not judged.base.source)
        if has_no_past and new.get(name) in subject.new_versions:
            found.add(name)
    return frozenset(found)


def _blamed(
    judged: list[Judged], may_move: dict[str, frozenset[str]], subjects: dict[str, Subject]
) -> Iterator[tuple[str, Ground]]:
    """Each ground, with each upgrade that may have caused it."""
    specific: list[tuple[Ground, Harm]] = []
    for each in judged:
        run_id = each.fresh.plan.run_id
        for ground in each.grounds:
            if ground.about and ground.name not in _SHOW_NOTHING:
                specific.append((ground, Harm(run_id, ground.about)))
            else:
                yield from ((name, ground) for name in may_move[run_id])
    suspects = suspects_of([harm for _, harm in specific], may_move)
    for (ground, harm), names in zip(specific, suspects, strict=True):
        for name in names:
            rivals = Blame.of(subjects[name], harm.about, names).rivals
            yield name, replace(ground, rivals=rivals)
