"""Work out what the reports share once for each history, and again if the user edits a table."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from tfstats.history import History, tables_of, with_tables

T = TypeVar("T")


def once_per_history(derive: Callable[[History], T]) -> Callable[[History], T]:
    """`derive`, which keeps its result until the user edits one of the history's tables."""
    name = f"{derive.__module__}.{derive.__name__}"  # text, so that a history can be pickled

    @wraps(derive)
    def kept_or_derived(history: History) -> T:
        snapshot = snapshot_of(history)
        kept: dict[str, T] = vars(snapshot)["_derived"]
        if name not in kept:
            kept[name] = derive(snapshot)
        return kept[name]

    return kept_or_derived


def snapshot_of(history: History) -> History:
    """The history as it is now. No edit reaches a snapshot, so its tables are never compared."""
    state = vars(history)
    if "_derived" in state:  # it is a snapshot itself
        return history
    if "_snapshot" not in state or _was_edited(history, state["_snapshot"]):
        # A shallow copy costs nothing, and pandas keeps later edits out of it.
        copies = {name: table.copy(deep=False) for name, table in tables_of(history).items()}
        state["_snapshot"] = with_tables(history, copies)
        vars(state["_snapshot"])["_derived"] = {}
    snapshot: History = state["_snapshot"]
    return snapshot


def _was_edited(history: History, snapshot: History) -> bool:
    earlier = tables_of(snapshot)
    return not all(table.equals(earlier[name]) for name, table in tables_of(history).items())
