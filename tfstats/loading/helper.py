"""How a helper process starts. This runs before Arrow is imported, so it imports little."""

import os
import shutil
import signal
import sys
import threading
import time
from importlib.abc import MetaPathFinder


class _NoDataFrames(MetaPathFinder):
    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name in ("numpy", "pandas"):
            raise ModuleNotFoundError(name=name)


def start(parent: int, folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C, and ends its helpers
    if sys.platform != "win32":  # Windows goes on naming a dead parent
        threading.Thread(target=_end_with, args=(parent, folder), daemon=True).start()
    # Arrow looks for numpy and pandas once. Rows need neither, and they take longest to import.
    sys.meta_path.insert(0, finder := _NoDataFrames())
    try:
        import pyarrow

        pyarrow.array([], pyarrow.int64())
    finally:
        sys.meta_path.remove(finder)


def _end_with(parent: int, folder: str) -> None:
    """A parent that is killed, as in a cancelled CI job, cannot clear up."""
    while os.getppid() == parent:
        time.sleep(0.5)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
