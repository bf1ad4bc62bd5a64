"""Part the workspaces that share a log, an archive or a folder.

One workspace's success must never clear another's failure. All the logs decide together, so a loop
that stopped in its first directory is named as the others are.
"""

import pandas as pd

from tfstats.parsing.shell import CHECKED_OUT


def part_workspaces(runs: pd.DataFrame) -> None:
    """Add to a workspace's name each place in which its runs differ, in place."""
    _prefix_units(runs)
    if runs["_directory"].notna().any():
        runs["_directory"] = _without_checkouts(runs)
    for column in ("_job", "_directory", "_selected"):
        if runs[column].isna().all():
            continue
        named = runs[runs[column].notna() & _differs(runs, column)]
        pairs = zip(named["workspace"].fillna(""), named[column], strict=True)
        names = [_nested(workspace, name) for workspace, name in pairs]
        runs.loc[named.index, "workspace"] = pd.Series(names, named.index, dtype="str")
        runs.loc[named.index, "workspace_source"] = named["workspace_source"].fillna("log")


def _prefix_units(runs: pd.DataFrame) -> None:
    """Put each Terragrunt unit behind its folder, if any unit has logs in several."""
    units = runs[runs["_folder"].notna()]
    if len(units) and units.groupby("workspace")["_folder"].nunique().max() > 1:
        runs.loc[units.index, "workspace"] = units["_folder"] + "/" + units["workspace"]


def _without_checkouts(runs: pd.DataFrame) -> pd.Series:
    """The directories, with only as much of an absolute `cd` as parts the runs of any one log."""
    directories = runs["_directory"].copy()
    absolute = runs[directories.str.startswith(CHECKED_OUT)]
    for _, visits in absolute.groupby("workspace", dropna=False):
        steps = visits["_directory"].str.split("/")
        depth = max(_depth_that_parts(list(paths)) for _, paths in steps.groupby(visits["file"]))
        directories[visits.index] = steps.str[-depth:].str.join("/") if depth else None
    return directories


def _depth_that_parts(paths: list[list[str]]) -> int:
    """How many steps from their ends tell some paths apart."""
    distinct = set(map(tuple, paths))
    depth = int(len(distinct) > 1)
    while depth and len({path[-depth:] for path in distinct}) < len(distinct):
        depth += 1
    return depth


def _differs(runs: pd.DataFrame, column: str) -> pd.Series:
    """For each run, whether its workspace's runs are known to differ in this column.

    A log that names nothing may be about any place. But within one log, runs that name nothing are
    elsewhere than those that do.
    """
    workspaces = runs["workspace"].fillna("")
    names_several = runs[column].groupby(workspaces).transform("nunique") > 1
    moves_in_log = runs[column].fillna("").groupby([workspaces, runs["file"]]).transform("nunique")
    return names_several | (moves_in_log > 1).groupby(workspaces).transform("any")


def _nested(workspace: str, name: str) -> str:
    """The name within the workspace, unless the workspace already ends with it."""
    if f"/{workspace}".endswith(f"/{name}"):
        return workspace
    return f"{workspace}/{name.lstrip('/')}" if workspace else name
