"""How a helper process starts. This runs before Arrow is imported, so it imports little."""

import signal
import sys
from importlib.abc import MetaPathFinder


class _NoDataFrames(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("numpy", "pandas"):
            raise ModuleNotFoundError(name=name)


def start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its helpers
    # Arrow looks for numpy and pandas once. Rows need neither, and they take longest to import.
    sys.meta_path.insert(0, finder := _NoDataFrames())
    try:
        import pyarrow

        pyarrow.array([], pyarrow.int64())
    finally:
        sys.meta_path.remove(finder)
